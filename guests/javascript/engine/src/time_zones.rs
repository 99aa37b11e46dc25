//! Time zones, from the database that Jiff carries.

use crate::host::variables;
use crate::values::Text;
use jiff::Timestamp;
use jiff::tz::{self, AmbiguousOffset, Offset, TimeZone};
use rquickjs::prelude::{Func, List};
use rquickjs::{Ctx, Function, Object, Result};
use std::cell::{Cell, RefCell};

thread_local! {
    /// `None` until a run has begun.
    static LOCAL: RefCell<Option<TimeZone>> = const { RefCell::new(None) };
    /// Whether the times that QuickJS asks about are readings of a local clock, and not of UTC.
    static ARE_LOCAL: Cell<bool> = const { Cell::new(false) };
}

pub fn define(engine: &Object<'_>) -> Result<()> {
    engine.set("hostZone", Func::from(variables::time_zone))?;
    engine.set("setLocalZone", Func::from(set_local))?;
    engine.set("setTimesAreLocal", Func::from(|are_local: bool| ARE_LOCAL.set(are_local)))?;
    engine.set("zoneName", Func::from(|name: Text| spelling(&name.0)))?;
    engine.set("zoneOffsets", Func::from(offsets))
}

fn spelling(name: &str) -> Option<String> {
    Some(tz::db().get(name).ok()?.iana_name()?.to_owned())
}

/// As the C library reads `TZ`: a name or a rule, and otherwise UTC.
fn find(name: &str) -> TimeZone {
    let name = name.trim_start_matches(':');
    tz::db().get(name).or_else(|_| TimeZone::posix(name)).unwrap_or(TimeZone::UTC)
}

fn set_local(name: Text) {
    LOCAL.set(Some(find(&name.0)));
}

fn moment(seconds: i64) -> Timestamp {
    let nearest = if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX };
    Timestamp::from_second(seconds).unwrap_or(nearest)
}

/// In seconds east of UTC.
pub fn local_offset(seconds: i64) -> i32 {
    LOCAL.with_borrow(|zone| {
        let Some(zone) = zone else { return 0 };
        if !ARE_LOCAL.get() {
            return zone.to_offset(moment(seconds)).seconds();
        }
        // A reading that a change of offset skips or repeats is taken by the earlier offset.
        match zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(moment(seconds))).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset.seconds(),
            AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. } => {
                before.seconds()
            }
        }
    })
}

/// Gives a function from a time in milliseconds to the zone's offset then, in seconds east of UTC.
fn offsets(ctx: Ctx<'_>, name: Text) -> Result<Function<'_>> {
    let zone = find(&name.0);
    Function::new(ctx, move |milliseconds: f64| {
        let found = zone.to_offset_info(moment((milliseconds / 1e3).floor() as i64));
        List((found.offset().seconds(), found.dst().is_dst()))
    })
}
