//! The HTML report, in a real Chromium.

use serde_json::json;

use super::{
    browser::Browser,
    fleet::{Fleet, ODD_NAME, drifted, pod},
};
use crate::support::cluster::{Cluster, Container, DAY, HOUR, WINDOW};

impl Browser {
    /// The containers that are shown, in order.
    fn names(&mut self) -> Vec<String> {
        let script =
            "[...document.querySelectorAll('tbody tr')].filter(row => row.checkVisibility())
            .map(row => row.querySelector('code').textContent)";
        serde_json::from_value(self.evaluate(script)).unwrap()
    }

    fn sort_by(&mut self, title: &str) -> Vec<String> {
        self.evaluate(&format!("[...document.querySelectorAll('button')].find(it => it.textContent == '{title}').click()"));
        self.names()
    }

    fn filter_by(&mut self, text: &str) -> Vec<String> {
        self.evaluate(
            "document.querySelector('input').focus(); document.querySelector('input').select()",
        );
        self.call("Input.insertText", json!({"text": text}));
        self.names()
    }

    #[track_caller]
    fn assert_quiet_and_offline(&self) {
        for method in ["Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"] {
            assert!(self.events(method).is_empty(), "{:?}", self.events(method));
        }
        let requests = self.events("Network.requestWillBeSent");
        let mut urls =
            Vec::from_iter(requests.iter().map(|it| it["request"]["url"].as_str().unwrap()));
        urls.retain(|url| !url.starts_with("data:"));
        assert!(matches!(urls[..], [page] if page.starts_with("file:")), "{urls:?}");
    }
}

#[test]
fn it_sorts_filters_and_charts_and_a_label_stays_text() {
    let odd = Cluster::of([pod("odd", Container::app(ODD_NAME, 9).request(16).limit(128))]);
    let fleet = Fleet::new(&drifted().and(odd));
    let (page, odd_name) = (fleet.path("drift.html"), format!("shop/odd/{ODD_NAME}"));
    fleet.drift(1, &["--output", &page]);
    let mut browser = Browser::start();
    browser.open(&page, 1280);

    assert_eq!(
        browser.evaluate("document.title"),
        "Drift in 5 containers: 2 errors, 4 warnings · Plimsoll"
    );
    assert_eq!(browser.evaluate("document.scripts.length"), 1);
    assert_eq!(browser.names()[..2], ["shop/killed/app", "shop/tight/app"]);
    let charts =
        "['history', 'kill'].map(name => document.querySelectorAll('path.' + name).length)";
    assert_eq!(browser.evaluate(charts), json!([7, 1]));

    // As text, 9Mi would sort above 100Mi.
    assert_eq!(browser.sort_by("Peak")[6], odd_name);
    assert_eq!(browser.sort_by("Peak")[0], odd_name);
    assert!(browser.sort_by("Container").is_sorted());
    assert_eq!(browser.filter_by("NO-LIMIT"), ["shop/unlimited/app"]);
    assert_eq!(browser.filter_by("error tig"), ["shop/tight/app"]);
    assert_eq!(browser.filter_by("<script>"), [odd_name]);
    assert_eq!(browser.evaluate("document.querySelector('output').value"), "1 of 7");
    browser.assert_quiet_and_offline();

    let mut background = |scheme: &str| {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        browser.call("Emulation.setEmulatedMedia", features);
        browser.evaluate("getComputedStyle(document.body).backgroundColor")
    };
    assert_ne!(background("light"), background("dark"));

    browser.call("Emulation.setScriptExecutionDisabled", json!({"value": true}));
    browser.open(&page, 360);
    assert_eq!(browser.names().len(), 7);
    assert_eq!(browser.evaluate("document.querySelector('input').checkVisibility()"), false);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
}

#[test]
fn with_2000_containers_the_page_still_works_and_the_markdown_still_fits() {
    let pods = (0..200).map(|workload| {
        let containers = (0..10).map(|n| Container::app(&format!("c{n}"), 10 + 10 * workload + n));
        let first = pod(&format!("w{workload:03}"), Container::init("setup"));
        containers
            .fold(first.alive(12 * DAY..WINDOW + 1).scraped_every(HOUR), |pod, it| pod.with(it))
    });
    let fleet = Fleet::new(&Cluster::of(pods));
    let page = fleet.path("drift.html");
    let markdown = fleet.run("drift", &["--format", "markdown", "--output", &page]).stdout;
    assert!(markdown.len() < 65_536 && markdown.contains("more rows are left out"));

    let mut browser = Browser::start();
    browser.open(&page, 1280);
    let by_peak = browser.sort_by("Peak");
    assert_eq!((by_peak.len(), by_peak[0].as_str()), (2200, "shop/w199/c9"));
    assert_eq!(browser.filter_by("w123 c4"), ["shop/w123/c4"]);
    browser.assert_quiet_and_offline();
}
