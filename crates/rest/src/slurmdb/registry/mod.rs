//! The routes for registry.

use crate::Routes;

pub fn add_routes(_: &mut Routes) {}
