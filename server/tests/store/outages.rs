//! Slow clients, and databases that fail.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use super::farm::{Farm, Place};
use super::samples::{driver, report};

fn impatient(place: &Place) -> Farm {
    Farm::with(place, |options| options.timeout = Duration::from_millis(500))
}

#[test]
fn a_silent_client_is_dropped_and_a_slow_one_gets_408() {
    let place = Place::sqlite();
    let farm = impatient(&place);
    let head = "POST /api/v1/reports HTTP/1.1\r\nhost: a\r\ncontent-length: 9\r\n";
    let whole_head = format!("{head}authorization: Bearer {}\r\n\r\n", farm.machine);
    for (sent, answer) in [("", ""), (head, ""), (&whole_head, "HTTP/1.1 408")] {
        let (mut stream, mut text) =
            (TcpStream::connect(farm.server.address()).unwrap(), String::new());
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(sent.as_bytes()).unwrap();
        stream.read_to_string(&mut text).unwrap();
        assert!(text.starts_with(answer), "{text}");
    }
}

#[test]
fn a_slow_database_gives_503() {
    let place = Place::sqlite();
    let (farm, mut holder) = (impatient(&place), place.session());
    holder.run("BEGIN IMMEDIATE");
    farm.post(&report("a", &driver("card", "1"))).assert_problem(503, "too slow");
}

#[test]
#[ignore = "needs PostgreSQL, at LIMBWISE_TEST_POSTGRES"]
fn one_bad_report_gives_500_and_a_full_disk_503_and_ill_health() {
    let place = Place::postgres();
    let (farm, mut session) = (Farm::start(&place), place.session());
    session.run(
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
           IF NEW.id = 'full' THEN RAISE disk_full; ELSIF NEW.id = 'bad' THEN RAISE data_exception; END IF;
           RETURN NEW;
         END $$;
         CREATE TRIGGER fail BEFORE INSERT ON reports FOR EACH ROW EXECUTE FUNCTION fail()",
    );
    for (id, statuses) in [("bad", [500, 200]), ("full", [503, 503]), ("good", [200, 200])] {
        let posted = farm.post(&report(id, &driver("card", "1"))).status;
        assert_eq!([posted, farm.request("GET /healthz", &[], "").status], statuses, "{id}");
    }
}
