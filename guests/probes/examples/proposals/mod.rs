//! Uses `wasi:config`, `wasi:logging` and `wasi:keyvalue`, as another host's component would.

use probes::{Answer, Step};
use subharness::{Value, json};

wit_bindgen::generate!({
    inline: "
        package probe:proposals;
        world user {
            import wasi:config/store@0.2.0-draft;
            import wasi:config/store@0.2.0-rc.1;
            import wasi:logging/logging@0.1.0-draft;
            import wasi:keyvalue/store@0.2.0-draft;
            import wasi:keyvalue/atomics@0.2.0-draft;
            import wasi:keyvalue/batch@0.2.0-draft;
        }
        package wasi:config@0.2.0-draft {
            interface store {
                variant config-error { upstream(string), io(string) }
                get: func(key: string) -> result<option<string>, config-error>;
            }
        }
        package wasi:config@0.2.0-rc.1 {
            interface store {
                variant error { upstream(string), io(string) }
                get-all: func() -> result<list<tuple<string, string>>, error>;
            }
        }
        package wasi:logging@0.1.0-draft {
            interface logging {
                enum level { trace, debug, info, warn, error, critical }
                log: func(level: level, context: string, message: string);
            }
        }
        package wasi:keyvalue@0.2.0-draft {
            interface store {
                variant error { no-such-store, access-denied, other(string) }
                record key-response { keys: list<string>, cursor: option<u64> }
                resource bucket {
                    get: func(key: string) -> result<option<list<u8>>, error>;
                    set: func(key: string, value: list<u8>) -> result<_, error>;
                    delete: func(key: string) -> result<_, error>;
                    exists: func(key: string) -> result<bool, error>;
                    list-keys: func(cursor: option<u64>) -> result<key-response, error>;
                }
                open: func(name: string) -> result<bucket, error>;
            }
            interface atomics {
                use store.{bucket, error};
                increment: func(bucket: borrow<bucket>, key: string, by: u64) -> result<u64, error>;
            }
            interface batch {
                use store.{bucket, error};
                type pair = tuple<string, list<u8>>;
                get-many: func(bucket: borrow<bucket>, keys: list<string>) -> result<list<option<pair>>, error>;
                set-many: func(bucket: borrow<bucket>, pairs: list<pair>) -> result<_, error>;
                delete-many: func(bucket: borrow<bucket>, keys: list<string>) -> result<_, error>;
            }
        }
    ",
    generate_all,
});

use wasi::keyvalue::{atomics, batch, store};
use wasi::logging::logging;

pub fn act(step: &Step<'_>) -> Answer {
    match step.text(0) {
        "config" => Ok(wasi::config0_2_0_draft::store::get(step.text(1))?.into()),
        "all-config" => Ok(wasi::config0_2_0_rc_1::store::get_all()?.into_iter().collect()),
        "logging" => {
            logging::log(logging::Level::Warn, step.text(1), step.text(2));
            Ok(Value::Null)
        }
        _ => use_bucket(step),
    }
}

/// `["bucket", name, verb, key, value]`. A value is a list of bytes.
fn use_bucket(step: &Step<'_>) -> Answer {
    let bucket = store::open(step.text(1))?;
    let key = step.text(3);
    let keys = || serde_json::from_value::<Vec<String>>(step.0[3].clone());
    Ok(match step.text(2) {
        "get" => json!(bucket.get(key)?),
        "set" => json!(bucket.set(key, &serde_json::from_value::<Vec<u8>>(step.0[4].clone())?)?),
        "delete" => json!(bucket.delete(key)?),
        "exists" => json!(bucket.exists(key)?),
        "keys" => json!(bucket.list_keys(None)?.keys),
        "increment" => json!(atomics::increment(&bucket, key, step.number(4))?),
        "get-many" => json!(batch::get_many(&bucket, &keys()?)?),
        "delete-many" => json!(batch::delete_many(&bucket, &keys()?)?),
        "set-many" => {
            let pairs: Vec<batch::Pair> = serde_json::from_value(step.0[3].clone())?;
            json!(batch::set_many(&bucket, &pairs)?)
        }
        _ => return step.unknown(),
    })
}
