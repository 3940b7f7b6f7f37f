//! Measures the most int8 arithmetic one core can do, as the yardstick for benchmarks.

/// One core's int8 operations a second (a multiply and an add are two), on registers alone, with the byte multiply
/// that the kernels use on the current instruction set. `None` where no such loop is written: anywhere but x86.
pub fn peak_ops_per_second() -> Option<f64> {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::asm;

        use super::panels::Kernel;

        const ROUNDS: u64 = 20_000_000;
        let start = std::time::Instant::now();
        let bytes = if Kernel::current()? == Kernel::Avx2 {
            // SAFETY: the CPU has AVX2, and the loop touches only its counter and registers that a call may clobber.
            unsafe {
                asm!(
                    "2:", ".irp n,0,1,2,3,4,5,6,7,8,9,10,11", "vpmaddubsw ymm\\n, ymm14, ymm15", ".endr",
                    "dec rdx", "jnz 2b", "vzeroupper",
                    inout("rdx") ROUNDS => _, clobber_abi("sysv64"), options(nomem, nostack),
                );
            }
            32
        } else {
            // SAFETY: as above, with AVX-512 VNNI.
            unsafe {
                asm!(
                    "2:", ".irp n,0,1,2,3,4,5,6,7,8,9,10,11", "vpdpbusd zmm\\n, zmm14, zmm15", ".endr",
                    "dec rdx", "jnz 2b", "vzeroupper",
                    inout("rdx") ROUNDS => _, clobber_abi("sysv64"), options(nomem, nostack),
                );
            }
            64
        };
        Some((ROUNDS * 12 * bytes * 2) as f64 / start.elapsed().as_secs_f64())
    }
    #[cfg(not(target_arch = "x86_64"))]
    None
}
