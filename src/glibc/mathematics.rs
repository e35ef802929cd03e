//! The few functions for which `libm.so` would be loaded. If the program comes to need another, the linker adds it again.

use std::ffi::c_int;
use std::mem::MaybeUninit;

macro_rules! in_place_of_libm {
    ($($name:ident($($argument:ident),+);)*) => {$(
        // SAFETY: the function has the signature and the results of the one that it replaces.
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: f64),+) -> f64 {
            libm::$name($($argument),+)
        }
    )*};
}

in_place_of_libm! {
    acos(x);
    asin(x);
    atan2(y, x);
    cos(x);
    cosh(x);
    exp(x);
    exp2(x);
    expm1(x);
    log(x);
    log10(x);
    log1p(x);
    log2(x);
    pow(x, y);
    sin(x);
    sinh(x);
    tan(x);
    tanh(x);
}

// SAFETY: as above.
#[unsafe(no_mangle)]
extern "C" fn frexp(x: f64, exponent: &mut MaybeUninit<c_int>) -> f64 {
    let (fraction, power) = libm::frexp(x);
    exponent.write(power);
    fraction
}

// SAFETY: as above.
#[unsafe(no_mangle)]
extern "C" fn ldexp(x: f64, exponent: c_int) -> f64 {
    libm::ldexp(x, exponent)
}
