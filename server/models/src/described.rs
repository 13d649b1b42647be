//! The functions of the C library and of POSIX that have no formula, each with the [roles](crate::roles) of its arguments.

use symbolic::{Spec, unmodelled};

use crate::roles;

const fn plain(roles: &'static str, names: &'static str) -> Spec {
    unmodelled(names, roles::plain).roles(roles)
}

const fn asking(roles: &'static str, names: &'static str) -> Spec {
    unmodelled(names, roles::asking).roles(roles)
}

const fn spelling(roles: &'static str, names: &'static str) -> Spec {
    unmodelled(names, roles::spelling).roles(roles)
}

/// A function that is defined nowhere. The report has a gap for it already.
pub static STUB: Spec = plain("", "");

pub(crate) const SPECS: &[Spec] = &[
    plain(
        "",
        "getpagesize tzset endpwent setpwent endgrent setgrent closelog sync getdtablesize \
         __ctype_get_mb_cur_max localeconv clearenv pthread_self pthread_yield sched_get_priority_max \
         sched_get_priority_min __libc_current_sigrtmin __libc_current_sigrtmax __h_errno_location \
         fegetround fesetround feclearexcept fetestexcept feraiseexcept malloc_trim mallopt getpgrp \
         setsid setpgid nice gnu_get_libc_version",
    ),
    plain(
        "- - -",
        "ffs ffsl ffsll div ldiv lldiv imaxdiv toascii isascii btowc wctob wcwidth iswblank iswcntrl \
         iswgraph iswprint iswpunct iswctype towctrans gai_strerror hstrerror strsignal nl_langinfo \
         setlogmask raise __bp_kill killpg pthread_equal pthread_detach pthread_exit pthread_cancel \
         pthread_kill posix_fadvise siginterrupt gnu_dev_major gnu_dev_minor gnu_dev_makedev inet_lnaof \
         inet_netof inet_makeaddr l64a hcreate hdestroy",
    ),
    plain(
        "- - -",
        "acosf acosl acosh acoshf asinf asinl asinh asinhf atanf atanl atan2l atanh atanhf cbrtf cbrtl \
         ceill copysign copysignf copysignl cosl coshf coshl erf erff erfc erfcf exp10 exp2l expl expm1 \
         expm1f fdim fdimf floorl fma fmaf fmal fmaxl fminl fmodl hypotl ilogb ilogbf j0 j1 jn ldexpf \
         ldexpl lgamma lgammaf llrintl llroundl log10l log1p log1pf log2l logb logbf logl lrintl lroundl \
         nearbyintl nextafter nextafterf nextafterl nexttoward powl remainder remainderf rintl roundl \
         scalbln scalbn scalbnf scalbnl sinl sinhf sinhl tanl tanhf tanhl tgamma tgammaf truncl y0 y1 yn \
         finite finitef isinf isinff isnan isnanf __fpclassify __fpclassifyf __fpclassifyl __isinf \
         __isinff __isnan __isnanf __finite __signbit __signbitf",
    ),
    plain("- w", "frexp frexpf frexpl modf modff modfl lgamma_r"),
    plain("- - w", "remquo remquof"),
    plain("- w w", "sincos sincosf"),
    plain("s", "nan nanf a64l inet_addr inet_network wctype wctrans gettext sqlite3_mprintf"),
    plain("s s -", "strverscmp fnmatch wcscoll ngettext"),
    plain("s? s", "dgettext"),
    plain("s s?", "bindtextdomain bind_textdomain_codeset"),
    unmodelled("putenv", roles::putenv).roles("s"),
    unmodelled("unsetenv", roles::setenv).roles("s"),
    unmodelled("setenv", roles::setenv).roles("s s -"),
    unmodelled("setlocale", roles::setlocale).roles("- s?"),
    plain("- s? -", "newlocale"),
    plain("s? - -", "openlog textdomain psignal herror"),
    plain("-", "uselocale freelocale duplocale atexit at_quick_exit malloc_usable_size"),
    plain(
        "- - -",
        "on_exit __cxa_atexit pthread_atfork madvise \
         posix_madvise mprotect msync mlock munlock",
    ),
    plain("- r? w?", "sigprocmask pthread_sigmask setitimer"),
    plain("r? w?", "sigaltstack"),
    plain(
        "w -",
        "sigemptyset sigfillset sigaddset sigdelset fegetenv feholdexcept rand_r \
         erand48 nrand48 jrand48 cfmakeraw cfsetispeed cfsetospeed cfsetspeed regfree globfree wordfree \
         remque",
    ),
    plain("r -", "sigismember fesetenv feupdateenv ctime mbsinit cfgetispeed cfgetospeed"),
    asking("r w", "__bp_local_time"),
    unmodelled("mktime timegm timelocal", roles::dated).roles("w"),
    unmodelled("asctime", roles::dated).roles("r"),
    spelling("r u", "asctime_r ctime_r"),
    plain("s s w", "strptime"),
    plain("s w?", "inet_aton"),
    unmodelled("inet_pton", roles::inet_pton).roles("- s"),
    plain("w s -", "regcomp"),
    plain("r s - w2? -", "regexec"),
    plain(
        "s w? -",
        "strtod_l strtof_l strtol_l strtoul_l wcstod wcstof wcstold wcstoll wcstoull wcstoimax wcstoumax",
    ),
    plain("r2 w2 -", "swab"),
    plain("w? t2? - w?", "mbtowc mbrtowc"),
    plain("t1? - w?", "mbrlen mblen"),
    plain("w? - w?", "wctomb wcrtomb"),
    spelling("u2? s -", "mbstowcs wcstombs"),
    spelling("u2? r - w?", "mbsrtowcs wcsrtombs"),
    plain("s -", "wcswidth"),
    plain("w? s w", "wcstok"),
    plain("w - w", "getsubopt"),
    plain("s s", "iconv_open"),
    plain("- w? w? w? w?", "iconv"),
    plain("-", "iconv_close"),
    plain("r w - - -", "lfind lsearch"),
    plain("- w -", "tsearch tfind tdelete"),
    plain("w w?", "insque"),
    plain("p", "flockfile funlockfile ftrylockfile __fpurge __fpending"),
    plain("p -", "fwide"),
    plain("- p", "putwc fputwc putw"),
    plain("w r?", "pthread_mutex_init pthread_cond_init pthread_rwlock_init pthread_barrier_init"),
    plain(
        "w - -",
        "pthread_mutex_lock pthread_mutex_trylock pthread_mutex_timedlock pthread_mutex_unlock \
         pthread_mutex_destroy pthread_cond_signal pthread_cond_broadcast pthread_cond_destroy \
         pthread_cond_wait pthread_cond_timedwait pthread_rwlock_rdlock pthread_rwlock_wrlock \
         pthread_rwlock_tryrdlock pthread_rwlock_trywrlock pthread_rwlock_unlock pthread_rwlock_destroy \
         pthread_spin_init pthread_spin_lock pthread_spin_trylock pthread_spin_unlock \
         pthread_spin_destroy pthread_barrier_wait pthread_barrier_destroy pthread_once \
         pthread_key_create pthread_mutexattr_init pthread_mutexattr_destroy pthread_mutexattr_settype \
         pthread_mutexattr_setpshared pthread_condattr_init pthread_condattr_destroy \
         pthread_condattr_setclock pthread_attr_init pthread_attr_destroy pthread_attr_setdetachstate \
         pthread_attr_setstacksize pthread_attr_getstacksize pthread_attr_setguardsize sem_init sem_destroy sem_post sem_wait sem_trywait sem_timedwait \
         mtx_init mtx_lock mtx_trylock mtx_unlock mtx_destroy cnd_init cnd_signal cnd_broadcast \
         cnd_destroy call_once tss_create",
    ),
    plain("w w", "sem_getvalue"),
    plain("- w?", "pthread_join pthread_setcancelstate pthread_setcanceltype clock_getres"),
    plain("- -", "pthread_key_delete pthread_getspecific pthread_setspecific tss_get tss_set tss_delete"),
    spelling("u1 - s r", "strftime wcsftime"),
    spelling("u2? s -", "strxfrm wcsxfrm"),
    spelling("- r? u3? -", "regerror"),
    spelling("- u2 -", "strerror_r __xpg_strerror_r ttyname_r ptsname_r confstr"),
    spelling("u1 -", "getlogin_r getdomainname"),
    spelling("- r u3 -", "__bp_spell_address"),
    asking(
        "- -",
        "sysconf fpathconf get_nprocs get_nprocs_conf gethostid getpriority getpgid getsid tcgetpgrp \
         ttyname sched_getcpu getauxval drand48 mrand48 getpwent getgrent dlerror sbrk \
         getservbyport getprotobynumber",
    ),
    asking(
        "s -",
        "pathconf getservbyname getprotobyname if_nametoindex dlopen truncate truncate64 euidaccess \
         eaccess chroot ftok shm_open shm_unlink sem_open execv execvp execve",
    ),
    asking("s - -", "lchown mkfifo initgroups"),
    asking("- - -", "lockf posix_fallocate setgroups setrlimit setpriority"),
    plain("- w", "__bp_bound_name"),
    asking("- s", "dlsym faccessat unlinkat mkdirat fchmodat"),
    asking("-", "dlclose fchdir"),
    asking("w", "times sysinfo getifaddrs sigpending"),
    asking("w1 -", "getloadavg backtrace"),
    asking("- w", "getrlimit getrlimit64 getrusage getitimer fstatvfs fstatvfs64 fstatfs"),
    asking("- w0?", "getgroups"),
    asking("s w", "statvfs statvfs64 statfs statfs64 wordexp"),
    asking("- s w", "fstatat fstatat64"),
    asking("- s - - w", "statx"),
    asking("- s w3 -", "readlinkat"),
    asking("s - - w", "glob glob64"),
    asking("s - -", "ftw nftw"),
    asking("- - - w w", "getsockopt"),
    asking("- - - w", "socketpair"),
    asking("r - w3? - w5?", "getnameinfo"),
    asking("- w w3 - w", "getpwuid_r getgrgid_r"),
    asking("s w w3 - w", "getpwnam_r getgrnam_r"),
    asking("w?", "wait tmpnam ctermid"),
    asking("- w? -", "waitpid"),
    asking("w w w", "getresuid getresgid"),
    asking("p w", "fgetpos fgetpos64"),
    asking("p r", "fsetpos fsetpos64"),
    asking("- r", "sendmsg"),
    asking("- - -", "__bp_ioctl __bp_syscall"),
];
