//! Each refusal once, with the text that a person could paste.

use crate::{
    checkout::Refusal,
    plan::Plan,
    report::text::printable,
    yaml::{Value, to_block},
};

pub(crate) fn render(plan: &Plan<'_>) -> String {
    let mut grouped: Vec<(&Refusal, String)> = Vec::new();
    for (container, refusal) in plan.refusals() {
        let paste = refusal
            .paste
            .iter()
            .map(|it| to_block(&Value::from_iter([("resources", (**it).clone())])));
        let lines: String =
            paste.collect::<String>().lines().map(|line| format!("    {line}\n")).collect();
        let meant = format!("  meant for {}:\n{lines}", printable(&container.id.to_string()));
        match grouped
            .iter_mut()
            .find(|(known, _)| (&known.at, &known.why) == (&refusal.at, &refusal.why))
        {
            Some((_, all)) => *all += &meant,
            None => grouped.push((refusal, meant)),
        }
    }
    let lines =
        |refusal: &Refusal| Vec::from_iter(refusal.to_string().lines().map(printable)).join("\n");
    grouped
        .into_iter()
        .map(|(refusal, meant)| format!("\nrefused: {}\n{meant}", lines(refusal)))
        .collect()
}
