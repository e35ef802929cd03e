//! A route: a method and a path, and the function that answers it.

use http::Method;
use serde_json::Value;

use crate::shape::{Book, Described, Shown, Table, Taken, object};
use crate::{Answer, Call, Problem, Version, Versions};

type Words = &'static str;
type Describe = fn(&mut Book) -> Value;
/// Takes the path's and the query's parameters as one object of strings, and the body.
type Handler = Box<dyn Fn(Call, &Value, &Value) -> Answer + Send + Sync>;

pub struct Route {
    pub method: Method,
    /// After `/slurm/VERSION/`, as the OpenAPI document spells it: `job/{job_id}`.
    pub path: Words,
    /// The end of the `operationId`: `get_job`.
    pub operation: Words,
    pub about: Words,
    pub versions: Versions,
    pub is_paged: bool,
    pub parameters: Describe,
    pub body: Option<Describe>,
    /// Without the envelope.
    pub answer: Describe,
    pub handler: Handler,
    /// The answer to a request that does not get as far as the handler.
    pub refuse: fn(Call, Problem) -> Answer,
}

impl Route {
    pub fn since(&mut self, first: Version) -> &mut Self {
        self.versions = self.versions.since(first);
        self
    }

    /// It answers with `Call::list`, and so takes a page.
    pub fn paged(&mut self) -> &mut Self {
        self.is_paged = true;
        self
    }
}

#[derive(Default)]
pub struct Routes(pub Vec<Route>);

type Bodiless<P, R> = fn(&mut Call, P) -> Result<R, Problem>;
type WithBody<P, B, R> = fn(&mut Call, P, B) -> Result<R, Problem>;

impl Routes {
    pub fn add<P: Taken + 'static, R: Shown + Default + 'static>(
        &mut self,
        (method, path): (Method, Words),
        operation: Words,
        about: Words,
        answer: Bodiless<P, R>,
    ) -> &mut Route {
        let handler: Handler = Box::new(move |mut call, parameters, _| {
            let outcome = read_parameters(&mut call, parameters).and_then(|parameters| answer(&mut call, parameters));
            call.answer(outcome)
        });
        self.push::<P, R>((method, path), operation, about, handler)
    }

    pub fn add_with_body<P: Taken + 'static, B: Taken + 'static, R: Shown + Default + 'static>(
        &mut self,
        target: (Method, Words),
        operation: Words,
        about: Words,
        answer: WithBody<P, B, R>,
    ) -> &mut Route {
        let handler: Handler = Box::new(move |mut call, parameters, body| {
            let given =
                read_parameters(&mut call, parameters).and_then(|parameters| Ok((parameters, call.read(body)?)));
            let outcome = given.and_then(|(parameters, body)| answer(&mut call, parameters, body));
            call.answer(outcome)
        });
        let route = self.push::<P, R>(target, operation, about, handler);
        route.body = Some(B::schema);
        route
    }

    fn push<P: Described, R: Shown + Default>(
        &mut self,
        (method, path): (Method, Words),
        operation: Words,
        about: Words,
        handler: Handler,
    ) -> &mut Route {
        self.0.push_mut(Route {
            method,
            path,
            operation,
            about,
            versions: Versions::ALL,
            is_paged: false,
            parameters: P::schema,
            body: None,
            answer: R::schema,
            handler,
            refuse: |call, problem| call.answer::<R>(Err(problem)),
        })
    }
}

fn read_parameters<P: Taken>(call: &mut Call, parameters: &Value) -> Result<P, Problem> {
    call.read(parameters).map_err(Problem::in_parameter)
}

#[derive(Default)]
pub struct NoParameters;

object!(takes NoParameters, "", "", |_: &mut Table<(), NoParameters>| {});
