//! Thunks that a replay puts before the calls by which a compiler tells ThreadSanitizer of each access.

/// Each of those functions, with whether it writes and whether it is atomic.
pub fn hooked() -> Vec<(String, bool, bool)> {
    const UPDATES: &str = "store exchange fetch_add fetch_sub fetch_and fetch_or fetch_xor fetch_nand \
                           compare_exchange_strong compare_exchange_weak compare_exchange_val";
    let mut all = Vec::new();
    for (verb, writes) in [("read", false), ("write", true)] {
        let sized = [1, 2, 4, 8, 16]
            .into_iter()
            .flat_map(|size| ["", "unaligned_"].map(|how| format!("{how}{verb}{size}")));
        all.extend(
            sized.chain([format!("{verb}_range")]).map(|name| (format!("__tsan_{name}"), writes, false)),
        );
    }
    for bits in [8, 16, 32, 64, 128] {
        let names = UPDATES.split_whitespace().chain(["load"]);
        all.extend(names.map(|name| (format!("__tsan_atomic{bits}_{name}"), name != "load", true)));
    }
    all
}

pub fn thunk_of(symbol: &str) -> String {
    format!("__bp_visit{symbol}")
}

/// The runtime may switch threads there, and says whether the sanitizer is to hear of a plain access.
pub fn thunks(out: &mut String) {
    const SAVED: [&str; 7] = ["rdi", "rsi", "rdx", "rcx", "r8", "r9", "r9"];
    for (symbol, writes, is_atomic) in hooked() {
        let thunk = thunk_of(&symbol);
        put!(out, ".text\n.weak {symbol}\n.globl {thunk}\n{thunk}: .cfi_startproc");
        SAVED.iter().for_each(|register| put!(out, "push %{register}\n.cfi_adjust_cfa_offset 8"));
        put!(out, "mov {}(%rsp),%rsi\nmov ${},%edx\ncall __bp_visit", 8 * SAVED.len(), u8::from(writes));
        SAVED.iter().rev().for_each(|register| put!(out, "pop %{register}\n.cfi_adjust_cfa_offset -8"));
        if !is_atomic {
            put!(out, "test %al,%al\njnz 1f\nret\n1:");
        }
        put!(out, "jmp {symbol}@PLT\n.cfi_endproc");
    }
}
