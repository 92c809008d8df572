// JUnit XML: a suite for each probe, and one for the verdict.
#include <fmt/core.h>

#include <peerproof/xml_text.hpp>

#include "plugins/common/report/conclusion.hpp"
#include "plugins/common/report/reporter.hpp"
#include "plugins/common/report/tally.hpp"

namespace peerproof::report {
namespace {

void set(pugi::xml_node element, const char* name, const std::string& value) {
  element.append_attribute(name).set_value(value.c_str());
}

void set_time(pugi::xml_node element, double seconds) {
  set(element, "time", fmt::format("{:.3f}", seconds));
}

void set_totals(pugi::xml_node element) {
  for (const auto& [name, query] : {std::pair{"tests", ".//testcase"},
                                    {"failures", ".//failure"},
                                    {"errors", ".//error"},
                                    {"skipped", ".//skipped"}}) {
    set(element, name, std::to_string(element.select_nodes(query).size()));
  }
}

std::string details_of(const Result& result, const std::string& repeat) {
  Texts lines{result.reason};
  for (const Finding& finding : result.findings) {
    lines.push_back(
        joined({finding.code, place_text(finding.src, finding.dst), finding.message}, ": "));
    add_once(lines, finding.remedy);
  }
  if (!repeat.empty() && result.outcome >= Outcome::error) lines.push_back("Repeat: " + repeat);
  return joined(lines, "\n");
}

class Suite {
 public:
  Suite(pugi::xml_node root, const Document& document, const std::string& name, double seconds)
      : element_(root.append_child("testsuite")), name_(name) {
    set(element_, "name", name);
    set(element_, "hostname", document.host);
    set(element_, "timestamp", document.started);
    set_time(element_, seconds);
    auto properties = element_.append_child("properties");
    std::vector<NamedText> facts = caveats_of(document);
    facts.insert(facts.begin(), {{"evidence", document.evidence}, {"run_id", document.run_id}});
    for (const NamedText& fact : facts) {
      auto property = properties.append_child("property");
      set(property, "name", fact.name);
      set(property, "value", fact.text);
    }
  }

  void add(const std::string& name, const Result& result, const std::string& details) {
    auto test = element_.append_child("testcase");
    set(test, "classname", name_);
    // GitLab drops a case whose name it has already seen.
    const int uses = ++name_uses_[name];
    set(test, "name", uses == 1 ? name : fmt::format("{} ({})", name, uses));
    set_time(test, result.seconds);
    if (result.outcome == Outcome::pass || result.outcome == Outcome::warn) {
      if (!details.empty()) test.append_child("system-out").text().set(details.c_str());
      return;
    }
    const Finding* worst = result.worst_finding();
    const bool skipped = result.outcome == Outcome::skip;
    auto trouble = test.append_child(skipped                           ? "skipped"
                                     : result.outcome == Outcome::fail ? "failure"
                                                                       : "error");
    set(trouble, "message", worst == nullptr || skipped ? result.reason : worst->message);
    if (skipped) return;
    set(trouble, "type", worst == nullptr ? result.status : worst->code);
    trouble.text().set(details.c_str());
  }

  void close() { set_totals(element_); }

 private:
  pugi::xml_node element_;
  std::string name_;
  std::map<std::string, int> name_uses_;
};

// It goes red exactly when the run does, also where no single case did.
void add_verdict(pugi::xml_node root, const Document& document) {
  Texts details;
  Texts culprits;
  for (const NamedText& caveat : caveats_of(document)) {
    details.push_back(caveat.name + ": " + caveat.text);
  }
  for (const Paragraph& paragraph : paragraphs_of(document)) {
    details.push_back(plain_text(paragraph));
    if (paragraph.outcome == document.outcome()) add_once(culprits, paragraph.culprit);
  }
  Suite suite(root, document, "peerproof", 0);
  suite.add(
      "verdict",
      {.status = document.verdict, .reason = first_few(culprits, 8), .outcome = document.outcome()},
      joined(details, "\n\n"));
  suite.close();
}

std::string render_junit(const Host& /*host*/, const Report& report) {
  const Document document = parse_document(report.json);
  const std::string caveats = caveat_names(document);
  pugi::xml_document xml;
  auto root = xml.append_child("testsuites");
  set(root, "name", caveats.empty() ? "peerproof" : "peerproof (" + caveats + ")");
  set_time(root, document.seconds);
  add_verdict(root, document);
  for (const ProbeResults& probe : results_by_probe(document)) {
    Suite suite(root, document, "peerproof." + probe.name, probe.seconds);
    for (const ProbeRun* run : probe.runs) {
      if (stands_apart(*run, probe)) {
        suite.add(name_in_run(document, *run), *run, details_of(*run, ""));
      }
    }
    for (const Case* checked : probe.cases) {
      suite.add(name_in_run(document, *checked), *checked, details_of(*checked, checked->repeat));
    }
    suite.close();
  }
  set_totals(root);
  XmlText written;
  xml.save(written, "  ");
  return written.text;
}

}  // namespace
}  // namespace peerproof::report

PEERPROOF_BUNDLED_REPORTER("junit", peerproof::report::render_junit,
                           "JUnit XML, with one test for each case.", nullptr)
