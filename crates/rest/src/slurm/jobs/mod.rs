//! The routes for jobs.

use crate::Routes;

pub fn add_routes(_: &mut Routes) {}
