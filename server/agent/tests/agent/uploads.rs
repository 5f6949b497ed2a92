//! The spool, and a server that is not at its best.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Arc;
use std::time::Duration;

use limbwise_agent::{Client, Delivery, Error, Spool};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

use crate::fakes::{Machine, eventually, upload};
use crate::mock::{Mishap, Mock, SEED_BLOCK, TOKEN};

const PATIENCE: Duration = Duration::from_secs(60);

fn counts(delivery: &Delivery) -> [u64; 3] {
    [delivery.sent, delivery.waiting, delivery.set_aside]
}

/// A machine whose agent has gone and left this many reports in its spool.
fn with_backlog(reports: usize) -> Machine {
    let (machine, server) = (Machine::new(), Mock::start());
    server.state().always = Some(Mishap::HangUp);
    let (mut agent, summary) = (machine.agent(&server), machine.fuzz());
    (0..reports).for_each(|_| agent.submit(&summary).unwrap());
    assert_eq!(counts(&agent.flush(Duration::ZERO).unwrap()), [0, reports as u64, 0]);
    machine
}

fn ids(machine: &Machine) -> Vec<String> {
    let files = machine.files("reports");
    files.iter().map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned()).collect()
}

fn received(server: &Mock) -> Vec<String> {
    server.reports().into_iter().map(|report| report.id).collect()
}

#[test]
fn a_restarted_agent_sends_what_an_outage_left_in_order() {
    let (machine, server) = (with_backlog(5), Mock::start());
    let spooled = ids(&machine);
    assert_eq!(counts(&machine.agent(&server).flush(PATIENCE).unwrap()), [5, 0, 0]);
    assert_eq!((received(&server), ids(&machine)), (spooled, vec![]));
}

#[test]
fn only_a_receipt_removes_a_report_and_a_resent_one_keeps_its_id() {
    let page = |body: &str| Mishap::Answer(200, "Server: proxy".into(), body.into());
    let strangers = r#"{"id": "another", "duplicate": false}"#;
    let (machine, server) = (with_backlog(1), Mock::start());
    let id = ids(&machine).remove(0);
    let statuses = [400, 404, 503].map(|status| Mishap::status(status, "no"));
    for mishap in [page("<html>"), page(strangers), Mishap::LoseReceipt].into_iter().chain(statuses)
    {
        server.state().once.push(mishap);
        assert_eq!(counts(&machine.agent(&server).flush(Duration::ZERO).unwrap()), [0, 1, 0]);
    }
    server.state().once.push(Mishap::HangUp);
    assert_eq!(counts(&machine.agent(&server).flush(PATIENCE).unwrap()), [1, 0, 0]);
    assert_eq!(received(&server), [id.clone(), id]);
}

#[test]
fn nothing_is_sent_before_retry_after() {
    let (machine, server) = (with_backlog(1), Mock::start());
    server.state().once.push(Mishap::Answer(429, "Retry-After: 2".into(), String::new()));
    assert_eq!(counts(&machine.agent(&server).flush(PATIENCE).unwrap()), [1, 0, 0]);
    let [first, second] = server.state().requests[..] else { panic!("not two requests") };
    assert!(second - first >= Duration::from_secs(2));
}

#[test]
fn what_is_refused_or_damaged_is_kept_with_its_reason_and_blocks_nothing() {
    let (machine, server) = (with_backlog(5), Mock::start());
    let files = machine.files("reports");
    fs::write(&files[0], "{\"version\": 1, \"rep").unwrap();
    fs::write(&files[1], "{\"version\": 2, \"report\": []}").unwrap();
    server.state().once = vec![Mishap::status(413, "huge"), Mishap::status(422, "wrong oracle")];
    assert_eq!(counts(&machine.agent(&server).flush(PATIENCE).unwrap()), [1, 0, 4]);
    for (file, reason) in files.iter().zip(["damaged", "later Limbwise", "wrong oracle", "huge"]) {
        let kept = machine.spool().join("set-aside").join(file.file_name().unwrap());
        assert!(kept.is_file());
        assert!(fs::read_to_string(kept.with_extension("why.txt")).unwrap().contains(reason));
    }
    assert_eq!(counts(&machine.agent(&server).flush(PATIENCE).unwrap()), [0, 0, 0]);
    assert_eq!(server.state().requests.len(), 3);
}

#[test]
fn a_report_that_the_server_fails_on_stays_and_lets_the_others_pass() {
    let (machine, server) = (with_backlog(2), Mock::start());
    let spooled = ids(&machine);
    server.state().poison = Some(spooled[0].clone());
    machine.run(machine.agent(&server), || eventually(|| received(&server).contains(&spooled[1])));
    assert_eq!(ids(&machine)[0], spooled[0]);
}

#[test]
fn a_bad_token_keeps_everything_and_is_named_but_not_shown() {
    let (machine, server) = (with_backlog(2), Mock::start());
    let client = Client::new(&server.url, "revoked-token", None).unwrap();
    let delivery = machine.agent_with(client, u64::MAX).flush(Duration::ZERO).unwrap();
    assert_eq!(counts(&delivery), [0, 2, 0]);
    let trouble = delivery.trouble.unwrap();
    assert!(trouble.contains("does not accept the token") && !trouble.contains("revoked-token"));
}

#[test]
fn a_replaced_token_file_is_read() {
    let (machine, server) = (with_backlog(1), Mock::start());
    let file = tempfile::NamedTempFile::new().unwrap();
    let client = Client::new(&server.url, "revoked-token", None).unwrap().token_file(file.path());
    let mut agent = machine.agent_with(client, u64::MAX);
    assert_eq!(counts(&agent.flush(Duration::ZERO).unwrap()), [0, 1, 0]);
    fs::write(&file, format!("{TOKEN}\r\n")).unwrap();
    assert_eq!(counts(&agent.flush(PATIENCE).unwrap()), [1, 0, 0]);
}

#[test]
fn a_known_failure_is_uploaded_at_once_with_its_count() {
    let (machine, server) = (Machine::buggy(), Mock::start());
    let mut summary = machine.fuzz();
    // A campaign stops reducing a failure once it is recognised, and does not blame it.
    let (finding, body) = (&mut summary.findings[0], "%s = add i8 %a, 1\n%r = mul i8 %s, %a");
    let case = format!("define i8 @f(i8 %a) {{\n{body}\nret i8 %r\n}}\n; run: @f(2) == 6");
    (finding.known, finding.count) = (true, 7);
    (finding.case, finding.layer) = (case.parse().unwrap(), limbwise_fuzz::Layer::Unknown);
    upload(&mut machine.agent(&server), &summary);
    let reports = server.reports();
    assert!(
        reports.iter().flat_map(|it| &it.findings).any(|it| it.count == 7 && it.layer != "unknown"),
        "{reports:?}"
    );
}

#[test]
fn a_redirect_is_not_followed() {
    let (machine, server, elsewhere) = (with_backlog(1), Mock::start(), Mock::start());
    for status in [302, 307] {
        let location = format!("Location: {}/api/v1/reports", elsewhere.url);
        server.state().always = Some(Mishap::Answer(status, location, String::new()));
        let delivery = machine.agent(&server).flush(Duration::ZERO).unwrap();
        assert!(delivery.trouble.unwrap().contains(&format!("redirects to {}", elsewhere.url)));
    }
    assert!(elsewhere.state().requests.is_empty());
}

#[test]
fn a_full_spool_pauses_the_agent_until_the_server_is_back() {
    let (machine, server) = (with_backlog(1), Mock::start());
    server.state().always = Some(Mishap::HangUp);
    let agent = machine.agent_with(Client::new(&server.url, TOKEN, None).unwrap(), 1);
    let jobs = machine.card().jobs;
    machine.run(agent, || {
        eventually(|| server.state().requests.len() >= 2);
        assert_eq!((machine.card().jobs, ids(&machine).len()), (jobs, 1));
        server.state().always = None;
        eventually(|| server.reports().len() >= 3);
    });
}

#[test]
fn a_spool_has_one_agent() {
    let machine = Machine::new();
    let agent = machine.agent(&Mock::start());
    assert!(matches!(Spool::open(machine.spool(), 1), Err(Error::SpoolInUse(_))));
    drop(agent);
    assert!(Spool::open(machine.spool(), 1).is_ok());
}

#[test]
fn seeds_stay_in_the_block_offline_and_do_not_come_back_with_a_new_spool() {
    let (machine, server) = (Machine::new(), Mock::start());
    let mut used = Vec::new();
    for (is_down, loses_spool) in [(false, false), (true, true), (false, false)] {
        server.state().always = is_down.then_some(Mishap::HangUp);
        let jobs = machine.card().jobs;
        machine.run(machine.agent(&server), || eventually(|| machine.card().jobs > jobs));
        let seeds = fs::read(machine.spool().join("seeds.json")).unwrap();
        let seeds: serde_json::Value = serde_json::from_slice(&seeds).unwrap();
        assert_eq!(seeds["block"], SEED_BLOCK);
        used.push(seeds["used"].as_u64().unwrap());
        if loses_spool {
            fs::remove_dir_all(machine.spool()).unwrap();
        }
    }
    assert!(used.is_sorted() && BTreeSet::from_iter(&used).len() == 3, "{used:?}");
}

#[test]
fn https_needs_the_private_authority() {
    let authority = || {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, "The farm's authority");
        CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
    };
    let (ours, theirs, key) = (authority(), authority(), KeyPair::generate().unwrap());
    let params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    let chain = vec![params.signed_by(&key, &ours).unwrap().der().clone()];
    #[expect(deprecated, reason = "it is the provider that the agent has")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = (rustls::ServerConfig::builder_with_provider(provider))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, key.serialize_der().try_into().unwrap());
    let (machine, server) = (Machine::new(), Mock::with_tls(Some(config.unwrap().into())));

    let summary = machine.fuzz();
    let trusting = |pem: Option<String>| {
        let client = Client::new(&server.url, TOKEN, pem.as_deref().map(str::as_bytes)).unwrap();
        upload(&mut machine.agent_with(client, u64::MAX), &summary)
    };
    for pem in [None, Some(theirs.pem())] {
        assert!(trusting(pem).trouble.unwrap().contains("certificate"));
    }
    assert!(server.state().requests.is_empty());
    let from_notepad = format!("\u{feff}{}", ours.pem().replace('\n', "\r\n"));
    assert_eq!(counts(&trusting(Some(from_notepad))), [3, 0, 0]);
}

#[test]
fn bad_settings_are_refused_at_the_start() {
    let good = "http://127.0.0.1:1";
    for url in ["", "farm:8080", "ftp://farm", "http://user:word@farm", "http://farm/?a"] {
        assert!(matches!(Client::new(url, TOKEN, None), Err(Error::Address(_))), "{url}");
    }
    for token in [" \n", "two\r\nlines"] {
        assert!(matches!(Client::new(good, token, None), Err(Error::Token)));
    }
    assert!(matches!(Client::new(good, TOKEN, Some(b"hello")), Err(Error::Certificates)));
    assert!(Client::new(good, "\u{feff}token\r\n", None).is_ok());
}
