"""Presenting an evaluation of the gate and of term detection."""

from pathlib import Path

from phonotact.cli.report import Tables, det_plot, plot, write_page
from phonotact.training.evaluate_gate import WINDOWS_S
from phonotact.training.evaluate_terms import THRESHOLDS, TermsEvaluation


def tables(result: TermsEvaluation) -> Tables:
    out, gate = Tables(), result.gate
    rows = [[name, f"{100 * curve.equal_error_rate:.1f}"] for name, curve in gate.curves.items()]
    out.add("Out-of-language detection", ["detector", "frame EER %"], rows)
    shares = [
        ("the model's language", gate.target_rejected),
        ("other languages", gate.foreign_rejected),
    ]
    out.add(
        "Frames inside the default foreign segments",
        ["of", "%"],
        [[name, f"{100 * share:.1f}"] for name, share in shares],
    )
    for title, term_rows in result.terms.items():
        rows = [
            [
                r.name,
                f"{100 * r.scores.eer:.1f}",
                *(f"{v:.4f}" for v in (r.scores.mtwv, r.scores.atwv, r.scores.stwv)),
            ]
            for r in term_rows
        ]
        header = ["gate", "EER %", "MTWV", "ATWV", "STWV"]
        out.add(
            f"{title}: {term_rows[0].scores.terms} terms. MTWV has one threshold, ATWV one a term",
            header,
            rows,
        )
    return out


def write(result: TermsEvaluation, folder: Path) -> Path:
    plots = [det_plot("Out-of-language detection", result.gate.curves)]
    if result.gate.by_window:
        plots.append(plot("Each measure against the window", "Median filter (s)", "Frame EER (%)"))
        for name, rates in result.gate.by_window.items():
            plots[-1].plot(WINDOWS_S, [100 * rate for rate in rates], marker=".", label=name)
        plots[-1].legend()
    plots += [
        det_plot(f"Terms: {title.lower()}", {r.name: r.curve for r in rows}, (0.0001, 0.3))
        for title, rows in result.terms.items()
    ]
    for name, values in [
        ("EER", [s.eer for s in result.by_threshold]),
        ("MTWV", [s.mtwv for s in result.by_threshold]),
    ]:
        if values:
            plots.append(plot(f"Term {name} against the hard gate's threshold", "Threshold", name))
            plots[-1].plot(THRESHOLDS, values, marker=".")
    return write_page(folder, "Term detection", tables(result), plots)
