//! A report as JUnit XML. It has a failing test for each finding, and an error if the run gave no verdict.

use std::time::Duration;

use callconv_suite::Report;
use callconv_suite::report::{Cell, Standing, count};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::Outcome;

fn test(class: &str, name: String, mut status: TestCaseStatus, message: String) -> TestCase {
    status.set_message(message);
    let mut test = TestCase::new(name, status);
    test.set_classname(format!("callconv.{class}")).set_time(Duration::ZERO);
    test
}

/// A cell with only known failures is no pass, and no failure either.
fn cell_test(cell: &Cell) -> TestCase {
    let (passed, failed, unrun) = (cell.passed, cell.judged() - cell.passed, cell.total() - cell.judged());
    let word = if failed > 0 && !cell.has_new_failures() { "known to fail" } else { "failed" };
    let counts = format!("{passed} passed, {failed} {word}, {unrun} not run");
    let status = match failed {
        _ if cell.has_new_failures() => TestCaseStatus::non_success(NonSuccessKind::Failure),
        0 if passed > 0 => TestCaseStatus::success(),
        _ => TestCaseStatus::skipped(),
    };
    let mut test =
        test(cell.convention.name(), format!("{} {}s", cell.convention, cell.direction), status, counts.clone());
    test.set_system_out(counts);
    test
}

fn no_verdict(reason: &str) -> TestCase {
    test("run", "the whole run".into(), TestCaseStatus::non_success(NonSuccessKind::Error), reason.into())
}

/// For a run that gave no report.
pub fn render_error(reason: &str) -> Outcome<String> {
    let (mut document, mut suite) = (quick_junit::Report::new("callconv"), TestSuite::new("findings"));
    suite.add_test_case(no_verdict(reason));
    Ok(document.add_test_suite(suite).to_string()?)
}

pub fn render(report: &Report) -> Outcome<String> {
    let mut suites = Vec::new();
    for table in &report.matrix {
        let mut suite = TestSuite::new(format!("against {}", table.against));
        suite.set_time(Duration::ZERO).add_test_cases(table.cells.iter().map(cell_test));
        suites.push(suite);
    }
    let mut findings = TestSuite::new("findings");
    for cause in &report.causes {
        for finding in report.findings_of(cause) {
            let mut status = TestCaseStatus::skipped();
            if report.fails_for(finding) {
                status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            }
            let rule = cause.rule.map(|rule| format!("{rule}: {} {}\n", cause.observed, cause.expected));
            status.set_type(finding.check.name()).set_description(format!("{}{finding}", rule.unwrap_or_default()));
            let class = cause.rule.map_or("findings".into(), |rule| format!("findings.{rule}"));
            findings.add_test_case(test(
                &class,
                format!("{} {}", finding.id, finding.title()),
                status,
                finding.sentence(),
            ));
        }
    }
    for known in &report.known {
        let status =
            if known.standing == Standing::Gone { TestCaseStatus::success() } else { TestCaseStatus::skipped() };
        findings.add_test_case(test("known", format!("{} {}", known.id, known.condition), status, known.to_string()));
    }
    for (reason, cases) in &report.unsupported_reasons {
        findings.add_test_case(test(
            "unsupported",
            reason.to_string(),
            TestCaseStatus::skipped(),
            count(*cases, "case"),
        ));
    }
    for finding in &report.uncovered {
        let name = format!("{} {}", finding.id, finding.title());
        findings.add_test_case(test("uncovered", name, TestCaseStatus::skipped(), finding.sentence()));
    }
    for disputed in &report.disputed {
        findings.add_test_case(test(
            "disputed",
            disputed.rule.to_string(),
            TestCaseStatus::skipped(),
            disputed.observed.clone(),
        ));
    }
    findings.add_test_cases(report.doubt().map(no_verdict));
    findings.set_system_out([report.remarks(), vec![report.summary()]].concat().join("\n"));
    let mut document = quick_junit::Report::new(report.heading());
    // The cases of all tests run together, so only the whole has a time.
    let time = super::START.elapsed();
    findings.set_time(time);
    document.set_time(time).add_test_suites(suites).add_test_suite(findings);
    Ok(document.to_string()?)
}
