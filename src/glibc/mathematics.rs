//! The few functions for which `libm.so` would be loaded. If the program comes to need another, the linker adds it again.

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
    exp(x);
    exp2(x);
    expm1(x);
    log(x);
    log10(x);
    log1p(x);
    pow(x, y);
}
