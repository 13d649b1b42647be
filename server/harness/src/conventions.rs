//! What C programmers mean by a name, and what the C library does with an argument.

use crate::uses::{ESCAPES, FREED, INDEXED, OPENED, READ, STRING, TEXT, WIDE, WRITTEN};

/// The lower-case words of `snake_case` or `camelCase`.
pub fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut was_lower = false;
    for char in name.chars() {
        if !char.is_alphabetic() || char.is_uppercase() && was_lower {
            words.push(String::new());
        }
        words
            .last_mut()
            .into_iter()
            .for_each(|word| word.extend(char.to_lowercase().filter(|c| c.is_alphabetic())));
        was_lower = char.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

pub fn has_word(name: &str, list: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    list.split(' ').any(|listed| lower.contains(listed) && words(name).iter().any(|word| word == listed))
}

fn has_ending(name: &str, list: &str) -> bool {
    words(name).iter().any(|word| list.split(' ').any(|listed| word.ends_with(listed)))
}

/// How surely a name stands for the size of a buffer, the weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Count,
    Size,
    Length,
    Capacity,
}

pub fn measure(name: &str, type_name: &str) -> Option<Measure> {
    if has_word(name, "cap capacity alloc allocated alloced") {
        Some(Measure::Capacity)
    } else if is_position(name) || has_word(name, "min elem element item width step stride") {
        None
    } else if has_word(name, "max limit") {
        Some(Measure::Count)
    } else if has_ending(name, "len length") {
        Some(Measure::Length)
    } else if has_ending(name, "size sz siz bytes") {
        Some(Measure::Size)
    } else {
        let is_count =
            has_ending(name, "count cnt") || has_word(name, "n num nr nb argc nmemb nitems nelem nelems l");
        (is_count || type_name == "size_t" && name.len() <= 1).then_some(Measure::Count)
    }
}

/// A place in a buffer, which lies within it.
pub fn is_position(name: &str) -> bool {
    has_word(
        name,
        "pos position off offset ofs idx index i j k at start begin end cur cursor head tail top used from to",
    )
}

/// What a length's name says it is the length of: `src` for `src_len`, and nothing for `size`.
fn subject(length: &str) -> String {
    let measures = "length len size siz sz count cnt capacity cap bytes nmemb argc";
    let fillers = "n num nr nb number of max total allocated alloced alloc";
    let stem = |word: &String| {
        let stem = measures.split(' ').find_map(|measure| word.strip_suffix(measure)).unwrap_or(word);
        if fillers.split(' ').any(|filler| filler == stem) { String::new() } else { stem.to_owned() }
    };
    words(length).iter().map(stem).collect()
}

/// Whether `length` is named after `buffer`, in full or for short, as in `source` and `srclen`.
pub fn is_named_after(length: &str, buffer: &str) -> bool {
    // A first letter may only tell the type, as in `zName` and `nName`.
    let (subject, parts) = (subject(length), words(buffer));
    let is_tagged = parts.len() > 1 && parts[0].len() == 1 && parts[1..].concat() == subject;
    let buffer = parts.concat();
    let mut letters = buffer.chars();
    let is_among = |names: &[&str]| names.contains(&&*subject) && names.contains(&&*buffer);
    is_tagged
        || is_among(&["src", "source", "in", "input"])
        || is_among(&["dst", "dest", "out", "output"])
        || !subject.is_empty()
            && subject.chars().next() == buffer.chars().next()
            && (subject.len() > 1 || buffer.len() == 1)
            && subject.chars().all(|letter| letters.any(|own| own == letter))
}

/// Whether the name fits the length of any buffer, as `buffer_length` does and `stream_size` does not.
pub fn is_general(length: &str) -> bool {
    let general = "buf buff buffer data in input out output src dst dest s str string text msg message byte \
        arr array item items nitems elem elems nelem nelems element elements entry value val payload packet pkt l";
    let subject = subject(length);
    subject.len() <= 1
        || general.split_whitespace().any(|word| subject == word || subject == format!("{word}in"))
}

/// Of a length: what there was before, or what has been used up.
pub fn is_earlier(length: &str) -> bool {
    has_word(length, "last prev previous old consumed parsed done")
}

pub fn is_end(name: &str) -> bool {
    words(name).last().is_some_and(|word| word.ends_with("end") || word == "limit")
}

pub fn is_text(name: &str) -> bool {
    has_ending(name, "name path title label key")
}

pub fn is_format(name: &str) -> bool {
    has_word(name, "fmt format")
}

pub fn is_back_link(name: &str) -> bool {
    has_word(name, "prev previous parent up back")
}

pub fn is_initialiser(function: &str) -> bool {
    has_word(function, "init initialize initialise setup create new open construct begin")
}

pub fn is_adder(function: &str) -> bool {
    has_word(function, "add push append insert put enqueue attach cat write")
}

pub fn is_remover(function: &str) -> bool {
    has_word(function, "remove pop delete del detach erase dequeue take shift unlink clear")
}

/// Of a function that takes nothing but a handle.
pub fn is_destructor(function: &str) -> bool {
    has_ending(
        function,
        "free destroy delete close release finish finalize dispose unref decref deinit cleanup end term done drop final fini shutdown",
    )
}

pub fn is_parser(function: &str) -> bool {
    has_word(function, "parse compile prepare load loads decode from read")
}

/// What a library function does with its argument at this position.
pub fn library_use(function: &str, position: usize) -> u16 {
    let is = |list: &str| list.split(' ').any(|name| name == function.trim_start_matches("__isoc99_"));
    let text = READ | STRING | TEXT | INDEXED;
    match position {
        0 if is("free realloc fclose") => FREED,
        0 if is("fopen fopen64 open open64 freopen stat access") => OPENED,
        0 if is("strcat strncat") => text | WRITTEN,
        0 if is(
            "strcpy strncpy stpcpy memcpy memmove memset sprintf snprintf vsnprintf fgets fread bzero",
        ) =>
        {
            WRITTEN | INDEXED
        }
        0 if is("fprintf vfprintf fflush write") => WRITTEN,
        1 if is("fputs fputc putc") => WRITTEN,
        3 if is("fwrite") => WRITTEN,
        1 if is("read recv") => WRITTEN | INDEXED,
        1 if function.starts_with("strto") && !is("strtok strtok_r") => WRITTEN,
        2.. if is("sscanf fscanf") => WRITTEN | INDEXED,
        _ if is("memcpy memmove") => READ | INDEXED | WIDE,
        _ if is("memcmp memchr fwrite write send strncmp strncasecmp strnlen strndup") => READ | INDEXED,
        _ if function.starts_with("str") || function.starts_with("wcs") || function.ends_with("printf") => {
            text
        }
        _ if is("atoi atol atoll atof puts fputs sscanf getenv perror") => text,
        _ => ESCAPES,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_in_either_style() {
        assert_eq!(words("cJSON_AddItem2x"), ["c", "json", "add", "item", "x"]);
        assert_eq!(measure("errbufsz", "int"), Some(Measure::Size));
        assert_eq!(measure("sourceLen", "uLong"), Some(Measure::Length));
        assert_eq!(measure("offset", "size_t"), None);
        assert!(is_named_after("srclen", "source") && is_named_after("num_keys", "keys"));
        assert!(is_named_after("nName", "zName"));
        assert!(!is_named_after("len", "l") && is_general("buf_size_in_bytes") && !is_general("stream_size"));
    }
}
