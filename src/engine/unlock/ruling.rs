//! What becomes of a call that needs an approval.

use crate::engine::unlock::call::{Call, Grant, HeldCall, Use};
use crate::engine::{Request, RequestStatus, Time};

/// For this long after a use or a rejection, the same call for the same work is only denied. Later
/// a person may be asked again, as for a second `git push`.
const JUST_NOW: chrono::TimeDelta = chrono::TimeDelta::hours(1);

/// A call as one hook sees it.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub call: &'a Call,
    /// The value of `HeldCall::work`.
    pub work: &'a str,
    /// The values for `Use::id` and `Use::hooks`.
    pub id: Option<&'a str>,
    pub hook: &'a str,
    pub now: Time,
}

#[derive(Debug, PartialEq)]
pub enum Ruling<'a> {
    /// The request with this name allows the call, and is now used.
    Allow(&'a Request),
    /// Another hook has just allowed this very call.
    AllowToo,
    Pending(&'a Request),
    /// The request for this call has expired with no decision, and is to be put to a person again.
    Renew(&'a Request),
    Used(Time),
    Rejected(String),
    /// The call needs a new request.
    Ask,
}

/// Decides, and notes a use in `held`. The caller must store `held` before it allows the call.
/// `requests` are the loop's own.
pub fn rule<'a>(attempt: &Attempt, requests: &'a [Request], held: &mut [HeldCall]) -> Ruling<'a> {
    let Attempt { work, now, .. } = *attempt;
    let digest = attempt.call.digest();
    let mut earlier = held.iter_mut().filter_map(|it| it.used.as_mut());
    if let Some(used) = earlier.find(|it| is_same_use(it, attempt, &digest)) {
        used.hooks.push(attempt.hook.to_owned());
        return Ruling::AllowToo;
    }
    let grants_it = |request: &Request| matches!(&request.grant, Some(Grant::Once(it)) if it.digest() == digest);
    let with_status = |status| requests.iter().filter(move |it| it.status == status);
    for request in with_status(RequestStatus::Approved).filter(|it| grants_it(it)) {
        let is_unused = |it: &&mut HeldCall| it.request == request.name && it.used.is_none();
        if let Some(record) = held.iter_mut().find(is_unused) {
            record.used = Some(Use {
                at: now,
                call: digest,
                id: attempt.id.map(str::to_owned),
                hooks: vec![attempt.hook.to_owned()],
            });
            return Ruling::Allow(request);
        }
    }
    let asks_for_it = |request: &&Request| {
        let is_open = |it: &&HeldCall| it.used.is_none() && !it.is_replaced;
        let record = held
            .iter()
            .filter(is_open)
            .find(|it| it.request == request.name);
        record.is_some_and(|it| it.asked == digest || grants_it(request))
    };
    if let Some(request) = with_status(RequestStatus::Pending).find(asks_for_it) {
        return Ruling::Pending(request);
    }
    for record in held.iter().rev().filter(|it| it.work == work) {
        match (&record.used, record.rejected) {
            // The call as it was before a person's edit is done with too.
            (Some(used), _) if now < used.at + JUST_NOW && is_about(record, &digest) => {
                return Ruling::Used(used.at);
            }
            (None, Some(at)) if now < at + JUST_NOW && record.asked == digest => {
                return Ruling::Rejected(record.request.clone());
            }
            _ => {}
        }
    }
    let expired = with_status(RequestStatus::Expired).find(asks_for_it);
    expired.map_or(Ruling::Ask, Ruling::Renew)
}

fn is_same_use(used: &Use, attempt: &Attempt, digest: &str) -> bool {
    used.call == digest
        && attempt.id.is_some()
        && used.id.as_deref() == attempt.id
        && !used.hooks.iter().any(|hook| hook == attempt.hook)
}

/// Whether the record is of the call with this digest, as it was asked for or as it was allowed.
pub fn is_about(record: &HeldCall, digest: &str) -> bool {
    record.asked == digest || record.used.as_ref().is_some_and(|it| it.call == digest)
}

/// Makes the loop's earlier requests for this call void, so that two approvals cannot send one mail
/// twice.
pub fn replace_earlier(digest: &str, requests: &[Request], held: &mut [HeldCall]) {
    for record in held {
        let is_own = requests.iter().any(|it| it.name == record.request);
        record.is_replaced |= is_own && record.asked == digest && record.used.is_none();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::RequestStatus::{Approved, Expired, Pending, Rejected, Vanished};

    fn mail(to: &str) -> Call {
        Call::new("send", &json!({"to": to}))
    }

    fn asked(status: RequestStatus) -> ([Request; 1], [HeldCall; 1]) {
        let request = Request {
            name: "r".into(),
            path: "r".into(),
            tasks: Vec::new(),
            status,
            told: true,
            grant: Some(Grant::Once(mail("a"))),
            ..Request::default()
        };
        let held = HeldCall {
            request: "r".into(),
            asked: mail("a").digest(),
            rejected: (status == Rejected).then(Time::default),
            ..HeldCall::default()
        };
        ([request], [held])
    }

    fn attempt(call: &Call) -> Attempt<'_> {
        Attempt {
            call,
            work: "",
            id: Some("1"),
            hook: "guard",
            now: Time::default(),
        }
    }

    #[test]
    fn only_an_approval_of_the_same_call_allows_it() {
        for (status, to, expected) in [
            (Approved, "a", "Allow"),
            (Approved, "b", "Ask"),
            (Pending, "a", "Pending"),
            (Pending, "b", "Ask"),
            (Rejected, "a", "Rejected"),
            (Rejected, "b", "Ask"),
            (Expired, "a", "Renew"),
            (Vanished, "a", "Ask"),
        ] {
            let (requests, mut held) = asked(status);
            let ruling = format!("{:?}", rule(&attempt(&mail(to)), &requests, &mut held));
            assert!(ruling.starts_with(expected), "{status:?}, {to}: {ruling}");
            assert_eq!(held[0].used.is_some(), expected == "Allow");
        }
        let (requests, _) = asked(Approved);
        assert_eq!(rule(&attempt(&mail("a")), &requests, &mut []), Ruling::Ask);
    }

    #[test]
    fn each_hook_allows_the_one_use_once_and_only_later_or_other_work_may_ask_again() {
        let ((requests, mut held), call) = (asked(Approved), mail("a"));
        let start = Time::default();
        for (id, hook, work, now, expected) in [
            ("1", "guard", "", start, Ruling::Allow(&requests[0])),
            ("2", "plugin", "", start, Ruling::Used(start)),
            ("1", "plugin", "", start, Ruling::AllowToo),
            ("1", "plugin", "", start, Ruling::Used(start)),
            ("1", "guard", "", start, Ruling::Used(start)),
            ("3", "guard", "US-2", start, Ruling::Ask),
            ("4", "guard", "", start + JUST_NOW, Ruling::Ask),
        ] {
            let attempt = Attempt {
                call: &call,
                work,
                id: Some(id),
                hook,
                now,
            };
            assert_eq!(
                rule(&attempt, &requests, &mut held),
                expected,
                "{id} {hook}"
            );
        }
    }
}
