//! The routes for cluster.

use crate::Routes;

pub fn add_routes(_: &mut Routes) {}
