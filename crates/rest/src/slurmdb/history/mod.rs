//! The routes for history.

use crate::Routes;

pub fn add_routes(_: &mut Routes) {}
