//! Lowers wide-integer programs to machine-sized limbs and writes them as shaders.
