//! The built-in descriptions: the flags that give the host's compiler another machine's sizes and predefined macros.

use super::{Family, last_value};

const LINUX: &str = "linux __linux __linux__ __gnu_linux__ unix __unix __unix__";

/// What all the compilers with no operating system have, and those of them for 32 bits.
const BARE: &[&str] = &[
    "__INT_FAST8_TYPE__=int",
    "__INT_FAST16_TYPE__=int",
    "__INT_FAST32_TYPE__=int",
    "__UINT_FAST8_TYPE__=unsigned",
    "__UINT_FAST16_TYPE__=unsigned",
    "__UINT_FAST32_TYPE__=unsigned",
    "__INT_FAST8_MAX__=0x7fffffff",
    "__INT_FAST16_MAX__=0x7fffffff",
    "__INT_FAST32_MAX__=0x7fffffff",
    "__UINT_FAST8_MAX__=0xffffffffU",
    "__UINT_FAST16_MAX__=0xffffffffU",
    "__UINT_FAST32_MAX__=0xffffffffU",
];
const BARE_32: &[&str] = &[
    "__INT32_TYPE__=long",
    "__UINT32_TYPE__=long unsigned",
    "__INT_LEAST32_TYPE__=long",
    "__UINT_LEAST32_TYPE__=long unsigned",
];

/// The starts of the values of `-mcpu` and `-march`, and the architecture that they have.
const ARM_CORES: &[(&str, &str)] = &[
    ("cortex-m23 v8-m.base v8m.base", "8M_BASE"),
    ("cortex-m33 cortex-m35 cortex-m5 cortex-m85 v8-m.main v8m.main v8.1", "8M_MAIN"),
    ("cortex-m0 cortex-m1 v6-m v6s-m v6m", "6M"),
    ("cortex-m3 v7-m v7m", "7M"),
    ("cortex-m4 cortex-m7 v7e-m v7em", "7EM"),
    ("cortex-r v7-r v7r", "7R"),
    ("cortex-a v7", "7A"),
    ("arm11 v6", "6"),
    ("arm9 v5", "5TE"),
];

pub(super) fn describe(
    family: Family,
    triple: &str,
    flags: &[String],
    is_linux: bool,
    is_clang: bool,
) -> Vec<String> {
    let enum_flag = flags.iter().rev().find(|flag| flag.ends_with("short-enums"));
    let has_short_enums =
        enum_flag.map_or(family == Family::Arm && !is_linux && !is_clang, |flag| flag == "-fshort-enums");
    let (sizes, mut macros) = match family {
        Family::X86_64 => return Vec::new(),
        Family::I386 => {
            let own = flags.iter().filter(|flag| flag.starts_with("-m") && *flag != "-m64").cloned();
            return own.chain(["-m32".to_owned()]).collect();
        }
        Family::Arm => {
            ("-m32 -malign-double -mlong-double-64", arm(triple, flags, is_linux, has_short_enums))
        }
        Family::RiscV32 => ("-m32 -malign-double -mlong-double-128", riscv(32, flags)),
        Family::RiscV64 => ("-mlong-double-128", riscv(64, flags)),
        Family::Aarch64 => (
            "-mlong-double-128",
            words(
                "__aarch64__ __AARCH64EL__ __ARM_64BIT_STATE __ARM_ARCH=8 __ARM_ARCH_8A __ARM_ARCH_ISA_A64",
            ),
        ),
    };
    if matches!(family, Family::Arm | Family::Aarch64) && flags.iter().all(|flag| flag != "-fshort-wchar") {
        macros.extend(words("__WCHAR_TYPE__=unsigned __WCHAR_MAX__=0xffffffffU __WCHAR_MIN__=0U"));
    }
    let is_narrow = matches!(family, Family::Arm | Family::RiscV32);
    if !is_linux && !is_clang {
        macros.extend(BARE.iter().chain(BARE_32.iter().filter(|_| is_narrow)).map(|&own| own.to_owned()));
    }
    let mut flags = words(&format!("{sizes} -msse2 -mfpmath=sse -funsigned-char"));
    flags.extend(has_short_enums.then(|| "-fshort-enums".to_owned()));
    let foreign = sandbox::host::MACROS.split(' ').chain(LINUX.split(' ').filter(|_| !is_linux));
    flags.extend(foreign.map(|name| format!("-U{name}")));
    for definition in macros {
        flags.extend([
            format!("-U{}", definition.split('=').next().unwrap_or_default()),
            format!("-D{definition}"),
        ]);
    }
    flags
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

fn arm(triple: &str, flags: &[String], is_linux: bool, has_short_enums: bool) -> Vec<String> {
    let named = [last_value(flags, "-march="), last_value(flags, "-mcpu="), Some(triple)];
    let core_of = |name: &str| {
        let version = name.trim_start_matches("arm").trim_start_matches("thumb");
        let fits = |start: &str| name.starts_with(start) || version.starts_with(start);
        ARM_CORES.iter().find(|(starts, _)| starts.split(' ').any(fits)).map(|&(_, core)| core)
    };
    let core = named.into_iter().flatten().find_map(core_of).unwrap_or(if is_linux { "7A" } else { "4T" });
    let (is_micro, is_full) = (core.contains('M'), core.starts_with('7') || core == "8M_MAIN");
    let mut text = format!(
        "__arm__ __ARMEL__ __ARM_EABI__ __VFP_FP__ __ARM_32BIT_STATE __ARM_ARCH={} __ARM_ARCH_{core}__ \
         __ARM_SIZEOF_MINIMAL_ENUM={} __BIGGEST_ALIGNMENT__=8",
        &core[..1],
        if has_short_enums { 1 } else { 4 },
    );
    let is_thumb = is_micro || triple.starts_with("thumb") || flags.iter().any(|flag| flag == "-mthumb");
    let float =
        last_value(flags, "-mfloat-abi=").unwrap_or(if triple.ends_with("hf") { "hard" } else { "soft" });
    let is_single = last_value(flags, "-mfpu=").map_or(is_micro, |unit| unit.contains("-sp"));
    let features = [
        (is_micro, "__ARM_ARCH_PROFILE=77"),
        (core == "7A", "__ARM_ARCH_PROFILE=65"),
        (core == "7R", "__ARM_ARCH_PROFILE=82"),
        (is_full, "__ARM_ARCH_ISA_THUMB=2 __ARM_FEATURE_CLZ __ARM_FEATURE_SAT __ARM_FEATURE_UNALIGNED"),
        (!is_full, "__ARM_ARCH_ISA_THUMB=1"),
        (is_full && is_micro, "__ARM_FEATURE_LDREX=7 __ARM_FEATURE_IDIV"),
        (is_full && core != "7M", "__ARM_FEATURE_DSP"),
        (is_thumb, "__thumb__ __THUMBEL__"),
        (is_thumb && is_full, "__thumb2__"),
        (float == "soft", "__SOFTFP__"),
        (float != "soft", if is_single { "__ARM_FP=4" } else { "__ARM_FP=12" }),
        (true, if float == "hard" { "__ARM_PCS_VFP" } else { "__ARM_PCS" }),
    ];
    features.iter().filter(|feature| feature.0).for_each(|(_, names)| text += &format!(" {names}"));
    words(&text)
}

fn riscv(bits: u32, flags: &[String]) -> Vec<String> {
    let isa = last_value(flags, "-march=").and_then(|isa| isa.get(4..)).unwrap_or("gc");
    let letters = isa.split(['_', 'z', 'x']).next().unwrap_or_default().replace('g', "imafd");
    let mut text = format!("__riscv __riscv_xlen={bits} __WCHAR_TYPE__=int");
    let extensions = [
        ('m', "__riscv_mul __riscv_div __riscv_muldiv"),
        ('a', "__riscv_atomic"),
        ('c', "__riscv_compressed"),
        ('e', "__riscv_32e"),
        ('f', if letters.contains('d') { "__riscv_flen=64" } else { "__riscv_flen=32" }),
    ];
    extensions
        .iter()
        .filter(|own| letters.contains(own.0))
        .for_each(|(_, names)| text += &format!(" {names}"));
    let float = match last_value(flags, "-mabi=")
        .map_or(letters.contains('d').then_some('d'), |abi| abi.chars().last())
    {
        Some('d') => "double",
        Some('f') => "single",
        _ => "soft",
    };
    words(&format!("{text} __riscv_float_abi_{float}"))
}
