//! The machine's time zone, as a guest is told it.

/// No real name or rule is longer.
const LONGEST: usize = 200;

/// `variable` is the value of `TZ`. `None` stands for UTC.
pub fn find(variable: Option<&str>) -> Option<String> {
    let named = variable.map(|text| text.trim_start_matches(':'));
    let zone = match named {
        Some(text) if !text.starts_with('/') => text.to_owned(),
        // A guest has the zones by name, and none of the machine's files.
        Some(path) if let Some((_, name)) = path.split_once("/zoneinfo/") => name.to_owned(),
        _ => iana_time_zone::get_timezone().ok()?,
    };
    if zone.is_empty() || zone.len() > LONGEST { None } else { Some(zone) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_zone_is_found_in_each_spelling_of_tz() {
        for text in ["Asia/Tokyo", ":Asia/Tokyo", "/usr/share/zoneinfo/Asia/Tokyo"] {
            assert_eq!(find(Some(text)).as_deref(), Some("Asia/Tokyo"));
        }
        assert_eq!(find(Some("")), None);
    }
}
