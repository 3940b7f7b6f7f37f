//! Chooses the vector instructions at run time.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A family of vector instructions that the kernels are compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    Portable,
    Avx2,
    Avx512,
    Neon,
}

static AVAILABLE: LazyLock<Vec<InstructionSet>> = LazyLock::new(|| {
    use rten_simd::isa;
    let found = [
        #[cfg(target_arch = "x86_64")]
        isa::Avx512Isa::new().map(|_| InstructionSet::Avx512),
        #[cfg(target_arch = "x86_64")]
        isa::Avx2Isa::new().map(|_| InstructionSet::Avx2),
        #[cfg(target_arch = "aarch64")]
        isa::ArmNeonIsa::new().map(|_| InstructionSet::Neon),
        Some(InstructionSet::Portable),
    ];
    found.into_iter().flatten().collect()
});

/// An index into `AVAILABLE`, so that a set this CPU lacks can never be current.
static CURRENT: AtomicUsize = AtomicUsize::new(0);

impl InstructionSet {
    /// The sets this CPU has, fastest first.
    pub fn available() -> &'static [Self] {
        &AVAILABLE
    }

    /// The set in use: the fastest, unless another was selected.
    pub fn current() -> Self {
        AVAILABLE[CURRENT.load(Ordering::Relaxed)]
    }

    /// Makes the whole process use the set called `name`, if this CPU has it. Call it before loading a model.
    pub fn select(name: &str) -> Option<Self> {
        CURRENT.store(AVAILABLE.iter().position(|set| set.name() == name)?, Ordering::Relaxed);
        Some(Self::current())
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
        }
    }
}

/// Defines a function that is compiled once per instruction set and runs the current one.
///
/// `rten_simd::SimdOp::dispatch` does the same but cannot be held to a lesser set, which tests and benchmarks need.
/// Whatever the body calls with `isa` must be `#[inline(always)]`.
macro_rules! vectorized {
    ($(#[$doc:meta])* $vis:vis fn $name:ident($isa:ident, $($arg:ident: $ty:ty),* $(,)?) $(-> $ret:ty)? $body:block) => {
        $(#[$doc])*
        $vis fn $name($($arg: $ty),*) $(-> $ret)? {
            use rten_simd::isa;

            #[inline(always)]
            fn body<I: rten_simd::Isa>($isa: I, $($arg: $ty),*) $(-> $ret)? $body

            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,f16c")]
            fn avx512(isa: isa::Avx512Isa, $($arg: $ty),*) $(-> $ret)? {
                body(isa, $($arg),*)
            }

            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,avx,fma,f16c")]
            fn avx2(isa: isa::Avx2Isa, $($arg: $ty),*) $(-> $ret)? {
                body(isa, $($arg),*)
            }

            match $crate::InstructionSet::current() {
                #[cfg(target_arch = "x86_64")]
                // SAFETY: an `Avx512Isa` exists only on a CPU with the features that `avx512` enables.
                $crate::InstructionSet::Avx512 if let Some(isa) = isa::Avx512Isa::new() => unsafe { avx512(isa, $($arg),*) },
                #[cfg(target_arch = "x86_64")]
                // SAFETY: an `Avx2Isa` exists only on a CPU with the features that `avx2` enables.
                $crate::InstructionSet::Avx2 if let Some(isa) = isa::Avx2Isa::new() => unsafe { avx2(isa, $($arg),*) },
                #[cfg(target_arch = "aarch64")]
                $crate::InstructionSet::Neon if let Some(isa) = isa::ArmNeonIsa::new() => body(isa, $($arg),*),
                _ => body(isa::GenericIsa::new(), $($arg),*),
            }
        }
    };
}
