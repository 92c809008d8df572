#include "plugins/common/report/conclusion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <peerproof/advice.hpp>

#include "plugins/common/report/one_gpu.hpp"
#include "plugins/common/report/tally.hpp"

namespace peerproof::report {
namespace {

constexpr std::size_t most_lines = 8;

void add_entry(Paragraph& paragraph, const char* label, Texts lines, bool is_command = false) {
  std::erase(lines, "");
  if (lines.size() > most_lines + 1) {
    const std::size_t left_out = lines.size() - most_lines;
    lines.resize(most_lines);
    lines.push_back(fmt::format("and {} more, in report.json", left_out));
  }
  if (!lines.empty()) paragraph.entries.push_back({label, std::move(lines), is_command});
}

Texts sentences(Texts lines) {
  for (auto& line : lines) line = sentence(line);
  return lines;
}

std::string culprit_of(const Suspect& suspect) {
  if (suspect.kind == "link") return joined(suspect.ids, suspect.both_ways ? "<->" : "->");
  if (suspect.kind == "device" || suspect.kind == "node" || suspect.kind == "nic" ||
      suspect.kind == "rail")
    return joined(suspect.ids, ",");
  const bool has_scope = !suspect.scope.empty() && suspect.scope != "all";
  return joined(
      {suspect.kind, joined(suspect.ids, ","), has_scope ? "(" + suspect.scope + ")" : ""}, " ");
}

Paragraph suspect_paragraph(const Document& document, const Suspect& suspect) {
  Paragraph paragraph{.title = suspect.title,
                      .culprit = culprit_of(suspect),
                      .code = suspect.code,
                      .suspect = &suspect};
  if (paragraph.title.empty()) paragraph.title = paragraph.culprit;
  if (paragraph.code.empty() && !suspect.cases.empty()) {
    const Finding* worst = document.cases[suspect.cases.front()].worst_finding();
    if (worst != nullptr) paragraph.code = worst->code;
  }
  paragraph.gist = paragraph.code;
  add_entry(paragraph, "Observed", suspect.observed);
  add_entry(paragraph, "Also seen", sentences(suspect.seen));
  add_entry(paragraph, "Kernel log",
            suspect.logged.empty() ? Texts{suspect.kernel_log} : suspect.logged);
  if (!suspect.is_cause_observed) add_entry(paragraph, "Suspected", {sentence(suspect.why)});
  add_entry(paragraph, suspect.is_cause_observed ? "Cause" : "Likely cause",
            {sentence(suspect.cause)});
  add_entry(paragraph, "What to do", suspect.advice);
  add_entry(paragraph, "Action", {suspect.action});
  add_entry(paragraph, "To service", service_lines(document, suspect));
  Texts workarounds;
  for (const Workaround& each : suspect.workarounds) {
    const char* result = each.tried    ? " (tried here: it passes)"
                         : each.failed ? " (tried here without success)"
                                       : "";
    workarounds.push_back(each.program + ": " + each.setting + result);
  }
  add_entry(paragraph, "Workarounds", workarounds);
  add_entry(paragraph, "Devices", suspect.devices);
  add_entry(paragraph, "Repeat", {suspect.repeat}, true);
  return paragraph;
}

void add_fault_paragraphs(const std::string& owner, const Grouping& findings,
                          std::vector<Paragraph>& paragraphs) {
  for (Group& group : findings.groups()) {
    if (group.severity != Severity::fault) continue;
    Paragraph paragraph{.title = owner + " [" + group.code + "]",
                        .culprit = owner,
                        .gist = group.messages.front(),
                        .code = group.code};
    // The one-line verdict may have no room for the whole message.
    if (gravity_of(group.code) == 0) paragraph.gist = group.code + ": " + paragraph.gist;
    if (group.count > group.messages.size() && group.places.size() > 1) {
      group.messages.push_back(
          fmt::format("{} like this: {}", group.count, first_few(group.places, 6)));
    }
    // Another probe may have read the same fault, or a suspect may have it as its cause.
    const auto tells_it = [&](const Paragraph& other) {
      return paragraph.gist == (other.suspect != nullptr ? other.suspect->why : other.gist);
    };
    if (group.count == 1 && gravity_of(group.code) > 1 && std::ranges::any_of(paragraphs, tells_it))
      continue;
    add_entry(paragraph, "Observed", group.messages);
    add_entry(paragraph, "What to do", {group.remedy});
    add_entry(paragraph, "Repeat", {group.repeat}, true);
    paragraphs.push_back(std::move(paragraph));
  }
}

void add_unplaced_faults(const Document& document, std::vector<Paragraph>& paragraphs) {
  std::set<const Case*> explained;
  for (const Suspect& suspect : document.suspects) {
    for (const std::size_t index : suspect.cases) explained.insert(&document.cases[index]);
  }
  // A case that moves no data, such as an inventory, may hold faults with a place and without.
  const auto add_unexplained = [&](Grouping& findings, const std::vector<Finding>& list,
                                   const Case* owner) {
    const bool has_suspect =
        owner == nullptr ? !document.suspects.empty() : explained.contains(owner);
    const bool moved_data =
        owner != nullptr && !(owner->mechanism + owner->dst + owner->path).empty();
    for (const Finding& finding : list) {
      const bool has_place = moved_data || !(finding.src + finding.dst).empty();
      if (!has_suspect || !has_place) findings.add(finding, owner);
    }
  };
  for (const ProbeResults& probe : results_by_probe(document)) {
    Grouping findings;
    for (const ProbeRun* run : probe.runs) add_unexplained(findings, run->findings, nullptr);
    for (const Case* checked : probe.cases) add_unexplained(findings, checked->findings, checked);
    add_fault_paragraphs(probe.name, findings, paragraphs);
  }
  Grouping of_run;
  add_unexplained(of_run, document.findings, nullptr);
  add_fault_paragraphs("run", of_run, paragraphs);
}

void add_open_questions(const Document& document, std::vector<Paragraph>& paragraphs) {
  Texts reasons;
  Texts remedies;
  for (const auto& reason : document.reasons) {
    const bool lacks_pair = lacks_second_gpu(document, reason);
    add_once(reasons, lacks_pair ? no_pair_reason : reason);
    if (lacks_pair) add_once(remedies, no_pair_remedy);
  }
  for (const Finding& finding : document.findings) {
    if (finding.severity != Severity::inconclusive) continue;
    add_once(reasons, finding.message);
    add_once(remedies, finding.remedy);
  }
  const auto add_remedy = [&](const Result& result) {
    const Finding* worst = result.worst_finding();
    if (worst != nullptr && worst->severity == Severity::inconclusive)
      add_once(remedies, worst->remedy);
  };
  std::ranges::for_each(document.probes, add_remedy);
  std::ranges::for_each(document.cases, add_remedy);
  if (!document.complete && reasons.empty()) reasons.emplace_back("the run was cut short");
  if (reasons.empty()) return;
  Paragraph paragraph{
      .outcome = Outcome::error,
      .title = document.cases.empty() ? "Nothing was checked" : "Not everything was checked",
      .culprit = reasons.front()};
  add_entry(paragraph, "Why", reasons);
  add_entry(paragraph, "What to do", remedies);
  paragraphs.push_back(std::move(paragraph));
}

std::string injected_text(const Injected& injected) {
  if (injected.fired <= 0) return injected.fault + " (never fired)";
  return fmt::format("{} (fired {})", injected.fault,
                     counted(static_cast<std::size_t>(injected.fired), "time"));
}

}  // namespace

std::vector<NamedText> caveats_of(const Document& document) {
  std::vector<NamedText> caveats;
  if (document.evidence == "simulated") {
    caveats.push_back({"simulated", joined({"The machine", document.machine}, " ") +
                                        " is a model: no GPU was checked and no speed is real."});
  } else if (document.evidence == "loopback") {
    caveats.push_back(
        {"loopback", "One GPU stands in for several: no link between GPUs was checked or timed."});
  }
  Texts faults;
  for (const Injected& injected : document.injected) faults.push_back(injected_text(injected));
  if (!faults.empty()) {
    caveats.push_back({"injected", "Planted on purpose: " + first_few(faults, 8) + "."});
  }
  return caveats;
}

std::string caveat_names(const Document& document) {
  Texts names;
  for (const NamedText& caveat : caveats_of(document)) names.push_back(caveat.name);
  return joined(names);
}

std::vector<Paragraph> paragraphs_of(const Document& document) {
  std::vector<Paragraph> paragraphs;
  paragraphs.reserve(document.suspects.size());
  for (const Suspect& suspect : document.suspects) {
    paragraphs.push_back(suspect_paragraph(document, suspect));
  }
  add_unplaced_faults(document, paragraphs);
  std::ranges::stable_sort(paragraphs, {},
                           [](const Paragraph& each) { return gravity_of(each.code); });
  add_open_questions(document, paragraphs);
  return paragraphs;
}

Texts service_lines(const Document& document, const Suspect& suspect) {
  const auto labelled = [](const char* label, const std::string& text) {
    return text.empty() ? "" : label + text;
  };
  Texts lines;
  for (const Hardware& part : suspect.to_service) {
    const std::string details =
        joined({document.spans_nodes() ? labelled("host ", part.host) : "",
                part.serial.empty() ? labelled("UUID ", part.uuid) : "serial " + part.serial,
                labelled("module ", part.module), labelled("slot ", part.slot),
                labelled("PCI ", part.pci)});
    if (!details.empty()) lines.push_back(part.id + ": " + details);
  }
  return lines;
}

std::string action_sentence(const Document& document) {
  constexpr std::size_t most_hosts = 16;
  return joined(
      {document.needs_action() ? "Action: " + document.action + "." : "",
       document.drain.empty() ? "" : "Drain: " + first_few(document.drain, most_hosts) + "."},
      " ");
}

std::string unchecked_text(const Document& document) {
  // Neighbours with one reason give it once.
  std::vector<NamedText> merged;
  for (const auto& [what, own_reason] : document.unchecked) {
    const std::string why =
        lacks_second_gpu(document, own_reason) ? "there is one GPU" : own_reason;
    if (merged.empty() || why.empty() || merged.back().text != why) merged.push_back({"", why});
    merged.back().name = joined({merged.back().name, what});
  }
  Texts gaps;
  for (const auto& [what, why] : merged) {
    gaps.push_back(why.empty() ? what : fmt::format("{} ({})", what, why));
  }
  return joined(gaps, "; ");
}

std::string verdict_label(Outcome outcome) {
  if (outcome == Outcome::error) return "INCONCLUSIVE";
  return outcome == Outcome::pass ? "PASS" : "FAIL";
}

std::string verdict_figures(const Document& document) {
  const Tally tally(all_cases(document));
  const std::string time = "in " + quantity_text(document.seconds, "s");
  if (tally.bytes_verified <= 0) return tally.counts_text() + ", " + time;
  return fmt::format("{}; {} verified {}", tally.counts_text(),
                     quantity_text(tally.bytes_verified, "B"), time);
}

std::string devices_text(const Document& document) {
  if (document.devices.empty()) return "no GPU";
  std::map<std::string, std::size_t> models;
  for (const Device& device : document.devices) ++models[device.model];
  Texts parts;
  for (const auto& [model, count] : models) {
    parts.push_back(model.empty() ? counted(count, "GPU") : fmt::format("{} x {}", count, model));
  }
  const std::string nodes = " on " + counted(document.hosts.size(), "node");
  return first_few(parts, 4) + (document.spans_nodes() ? nodes : "");
}

std::vector<NamedText> run_facts(const Document& document) {
  Texts versions;
  for (const auto& [name, version] : document.versions) versions.push_back(name + " " + version);
  return {{"Run", document.run_id}, {"Started", document.started}, {"Profile", document.profile},
          {"Seed", document.seed},  {"Command", document.command}, {"Versions", joined(versions)}};
}

std::string plain_text(const Paragraph& paragraph) {
  Texts lines{paragraph.title};
  for (const LabelledLines& entry : paragraph.entries) {
    lines.push_back(entry.label + ": " + joined(entry.lines, " "));
  }
  return joined(lines, "\n");
}

}  // namespace peerproof::report
