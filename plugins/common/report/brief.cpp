#include "plugins/common/report/brief.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "plugins/common/report/conclusion.hpp"
#include "plugins/common/report/one_gpu.hpp"
#include "plugins/common/report/sections.hpp"

namespace peerproof::report {
namespace {

constexpr std::size_t most_causes = 3;
constexpr std::size_t margin = 6;
constexpr std::size_t entry_label_width = 14;
// A line that only points to summary.md is cut here, unless the screen is narrower.
constexpr std::size_t longest_pointer = 200;

std::string versions_text(const Document& document) {
  Texts parts;
  const auto driver = std::ranges::find(document.versions, "driver", &NamedText::name);
  if (driver != document.versions.end()) parts.push_back("driver " + driver->text);
  for (const ProbeRun& run : document.probes) {
    const auto library = std::ranges::find(run.facts, "library_version", &NamedText::name);
    if (library != run.facts.end() && document.evidence != "simulated")
      add_once(parts, "NCCL " + library->text);
  }
  return joined(parts);
}

void print_machine(Screen& screen, const Document& document) {
  const std::string host = document.spans_nodes() ? "" : document.host;
  screen.prose(0, {host, Outcome::none, true}, host.empty() ? 0 : display_width(host) + 3,
               {joined({devices_text(document), versions_text(document),
                        joined({"peerproof", document.version}, " ")})});
  for (const NamedText& caveat : caveats_of(document)) {
    screen.prose(2, {caveat.name + ":", Outcome::warn, true}, caveat.name.size() + 2,
                 {screen.fitted(caveat.text, caveat.name.size() + 4, longest_pointer)});
  }
}

// A pass says how much it covered, where the probe knows. It is rounded down.
std::string coverage_text(const ProbeResults& probe) {
  std::optional<double> least;
  for (const ProbeRun* run : probe.runs) {
    if (const auto own = run->metric("coverage")) least = std::min(least.value_or(1), *own);
  }
  if (!least || (probe.outcome != Outcome::pass && probe.outcome != Outcome::warn)) return "";
  return *least < 0.01 ? " (<1%)" : fmt::format(" ({}%)", static_cast<int>(*least * 100));
}

void print_probes(Screen& screen, const Document& document) {
  std::vector<Span> spans;
  std::size_t used = 0;
  for (const ProbeResults& probe : results_by_probe(document)) {
    const std::string label = outcome_label(probe.outcome);
    const std::string coverage = coverage_text(probe);
    const std::size_t needed = display_width(probe.name) + label.size() + coverage.size() + 4;
    if (!spans.empty() && used + needed > screen.width_or(longest_pointer)) {
      screen.line(2, std::exchange(spans, {}));
      used = 0;
    }
    spans.insert(spans.end(),
                 {{probe.name + " "}, {label, probe.outcome, true}, {coverage + "   "}});
    used += needed;
  }
  if (!spans.empty()) screen.line(2, spans);
  screen.prose(2, {}, 0, {sentence(verdict_figures(document))});
  for (const auto& [label, text] : figures_of_one_gpu(document)) {
    if (!text.empty()) screen.prose(2, {label + ":", Outcome::none, true}, 12, {text});
  }
}

// Warnings, and the notes that tell of a limit which a job will meet.
void print_warnings(Screen& screen, const Document& document) {
  Grouping findings;
  document.for_each_finding([&](const Finding& finding, const std::string&, const Case* owner) {
    if (finding.severity == Severity::warning || finding.code == "platform.peer-limit")
      findings.add(finding, owner);
  });

  const std::vector<Group> groups = findings.groups();
  const bool has_room = document.outcome() == Outcome::pass;
  const std::size_t shown = std::min<std::size_t>(groups.size(), has_room ? 3 : 1);
  for (std::size_t index = 0; index < shown; ++index) {
    const Group& group = groups[index];
    const bool is_warning = group.severity == Severity::warning;
    const std::string text =
        fmt::format("{} [{}{}]", group.messages.front(), group.code,
                    group.count > 1 ? fmt::format(", {} times", group.count) : "");
    Texts lines{has_room ? text : screen.fitted(text, margin, longest_pointer)};
    if (has_room) add_once(lines, group.remedy);
    screen.prose(0,
                 {is_warning ? "WARN" : "NOTE", is_warning ? Outcome::warn : Outcome::none, true},
                 margin, lines);
  }
  Texts codes;
  for (std::size_t index = shown; index < groups.size(); ++index)
    codes.push_back(groups[index].code);
  if (!codes.empty()) screen.prose(margin, {}, 0, {"Also, in summary.md: " + first_few(codes, 3)});
}

void print_entry(Screen& screen, const std::string& label, const std::string& text,
                 bool may_wrap = true) {
  if (text.empty()) return;
  screen.prose(margin, {label + ":", Outcome::none, true}, entry_label_width, {text}, may_wrap);
}

// Those of the first program, up to one that is known to work.
std::string workarounds_text(const Suspect& suspect) {
  if (suspect.workarounds.empty()) return "";
  const std::string& program = suspect.workarounds.front().program;
  Texts untried;
  Texts failed;
  std::string proven;
  bool has_other_programs = false;
  for (const Workaround& each : suspect.workarounds) {
    has_other_programs = has_other_programs || each.program != program;
    if (each.program != program || !proven.empty()) continue;
    if (each.tried) proven = each.setting + " (tried here: it passes)";
    if (!each.tried) (each.failed ? failed : untried).push_back(each.setting);
  }
  untried.push_back(proven);
  return joined({sentence(joined(untried, ", or else ")),
                 failed.empty() ? "" : "Tried here without success: " + joined(failed, "; ") + ".",
                 has_other_programs ? "Other programs: peerproof explain " + suspect.code : ""},
                " ");
}

void print_suspect(Screen& screen, const Document& document, const Paragraph& paragraph) {
  const Suspect& suspect = *paragraph.suspect;
  Texts facts(suspect.observed.begin(),
              suspect.observed.begin() + std::min<std::ptrdiff_t>(std::ssize(suspect.observed), 2));
  screen.prose(0, {"FAIL", Outcome::fail, true}, margin,
               {paragraph.title + ": " + joined(facts, " ")});
  print_entry(screen, "Also seen",
              screen.fitted(sentence(joined(suspect.seen, "; ")), margin + entry_label_width,
                            longest_pointer));
  // That the log is silent says little about a whole platform.
  if (!suspect.logged.empty() || !suspect.ids.empty()) {
    print_entry(screen, "Kernel log",
                screen.fitted(suspect.kernel_log, margin + entry_label_width, longest_pointer));
  }
  if (!suspect.is_cause_observed) {
    print_entry(screen, "Suspected", sentence(suspect.why));
  } else if (joined(facts, " ").find(suspect.why) == std::string::npos) {
    print_entry(screen, "Observed", suspect.why);
  }
  print_entry(screen, suspect.is_cause_observed ? "Cause" : "Likely cause",
              sentence(suspect.cause));
  print_entry(screen, "What to do", suspect.cure);
  print_entry(screen, "To service", joined(service_lines(document, suspect), "; "));
  print_entry(screen, "Until then", workarounds_text(suspect));
  print_entry(screen, "Repeat", suspect.repeat, false);
}

void print_cause(Screen& screen, const Document& document, const Paragraph& paragraph) {
  if (paragraph.suspect != nullptr) return print_suspect(screen, document, paragraph);
  screen.line(
      0, {{verdict_label(paragraph.outcome), paragraph.outcome, true}, {"  " + paragraph.title}});
  for (const LabelledLines& entry : paragraph.entries) {
    Texts lines = entry.lines;
    if (lines.size() > most_causes + 1) {
      lines.resize(most_causes);
      lines.emplace_back("and more, in summary.md");
    }
    screen.prose(margin, {entry.label + ":", Outcome::none, true}, entry_label_width, lines,
                 !entry.is_command);
  }
}

void print_causes(Screen& screen, const Document& document) {
  Texts left_out;
  std::size_t shown = 0;
  for (const Paragraph& paragraph : paragraphs_of(document)) {
    // Beside a fault, the line of what was not checked says enough about the open questions.
    if (paragraph.outcome != Outcome::fail && document.outcome() == Outcome::fail &&
        document.findings.empty())
      continue;
    if (paragraph.outcome == Outcome::fail && ++shown > most_causes) {
      left_out.push_back(paragraph.culprit);
    } else {
      print_cause(screen, document, paragraph);
    }
  }
  if (left_out.empty()) return;
  screen.prose(0, {"FAIL", Outcome::fail, true}, margin,
               {"Also, in summary.md: " + first_few(left_out, 12)});
}

}  // namespace

void print_verdict(Screen& screen, const Document& document, const std::string& more) {
  const std::string caveats = caveat_names(document);
  screen.line(0, {{"Verdict: "},
                  {verdict_label(document.outcome()), document.outcome(), true},
                  {caveats.empty() ? "" : " (" + caveats + ")", Outcome::warn},
                  {". " + joined({action_sentence(document), more}, " ")}});
}

void print_brief(Screen& screen, const Document& document) {
  print_machine(screen, document);
  print_probes(screen, document);
  print_warnings(screen, document);
  print_causes(screen, document);
  if (!document.unchecked.empty()) {
    screen.line(
        0, {{screen.fitted("Not checked: " + unchecked_text(document), 0, 2 * longest_pointer)}});
  }
  print_verdict(screen, document, "Run directory: " + document.directory);
}

}  // namespace peerproof::report
