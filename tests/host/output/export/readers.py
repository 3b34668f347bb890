"""Runs the tools that people read each format with, and returns what they found."""
import html
import json
import re
from pathlib import Path

import jsonschema

from export.sample import read, summed
from harness import ROOT

MODULES = ROOT / "node_modules"


def number(text):
    return int(text.replace(",", ""))


def callgrind_annotate(path, *options, **where):
    """The total, and the cost of each (file, function)."""
    text = read("callgrind_annotate", "--threshold=100", "--auto=no", "--show-percs=no", *options, path, **where)
    total, = re.findall(r"^ *([\d,]+) +PROGRAM TOTALS$", text, re.MULTILINE)
    rows = re.findall(r"^ *([\d,]+) +([^:\n]*):(.*?)(?: \[(?:/|\[|\?)[^\n]*\])?$", text, re.MULTILINE)
    return number(total), summed(((Path(file).name, name), number(cost)) for cost, file, name in rows)


def pprof(path):
    """The type of the samples, and their values by stack. A stack has (name, file, line), outermost first."""
    head, rest = read("go", "tool", "pprof", "-raw", path).split("\nLocations\n")
    kind, *samples = head.split("\nSamples:\n")[1].splitlines()
    locations = {}
    for line in rest.split("\nMappings\n")[0].split("\n"):
        if start := re.match(r" *(\d+): 0x\w+ (M=\d+ )?", line):
            frames = locations[start[1]] = []
        place = re.match(r"(.*?) (/.*?|\S*?):(\d+)(:\d+)? s=\d+", line[start.end():] if start else line.lstrip())
        frames.append((place[1], Path(place[2]).name, int(place[3])))
    stacks = ((tuple(frame for id in ids.split() for frame in locations[id])[::-1], int(value))
              for value, ids in (sample.split(":") for sample in samples))
    return kind, summed(stacks)


def flamegraph(path):
    """The width of the frames of each name, and of `all`."""
    svg = path.with_suffix(".svg")
    svg.write_text(read("perl", "/usr/share/perl5/Devel/NYTProf/flamegraph.pl", "--minwidth", "0", path))
    titles = re.findall(r"<title>(.*) \(([\d,]+) samples, [\d.]+%\)</title>", svg.read_text())
    return summed((html.unescape(name), number(width)) for name, width in titles)


def speedscope(path):
    """The one profile, and its weights by stack of names. Checks what the schema cannot."""
    document = json.loads(path.read_text())
    schema = json.loads((MODULES / "speedscope/dist/release/file-format-schema.json").read_text())
    jsonschema.validate(document, schema)
    profile, = document["profiles"]
    assert profile["endValue"] - profile["startValue"] == sum(profile["weights"])
    names = [frame["name"] for frame in document["shared"]["frames"]]
    stacks = (tuple(names[index] for index in sample) for sample in profile["samples"])
    return profile, summed(zip(stacks, profile["weights"], strict=True))


def node(script, path):
    return json.loads(read("node", "--input-type=module", "--eval", script, "unused", path, cwd=ROOT))


def devtools(path):
    """The tracks that the DevTools parser finds: each has a pid, tid, name and trees of calls."""
    return node("""
        import fs from "node:fs";
        import * as Trace from "@paulirish/trace_engine";
        globalThis.DOMRect = class {};
        const parser = Trace.Processor.TraceProcessor.createWithAllHandlers();
        await parser.parse(JSON.parse(fs.readFileSync(process.argv[2], "utf8")).traceEvents, {});
        const call = (node) => ({...node.entry, children: node.children.map(call)});
        console.log(JSON.stringify(Trace.Handlers.Threads.threadsInTrace(parser.parsedTrace).map(
          ({pid, tid, name, tree}) => ({pid, tid, name, calls: [...tree.roots].map(call)}))));
    """, path)


def cobertura(path):
    read("xmllint", "--noout", path)
    return node("""
        import parser from "cobertura-parse";
        parser.parseFile(process.argv[2], (error, files) => {
          if (error) throw error;
          console.log(JSON.stringify(files));
        });
    """, path)


def lcov_totals(text):
    """(hit, found) by kind, from the summary that lcov and genhtml print."""
    return {kind: (int(hit), int(found)) for kind, hit, found in re.findall(r"(\w+)\.+: .*\((\d+) of (\d+)", text)}


def graphviz(path):
    """The lines that are drawn in each node, and on each arrow by the first lines of its ends."""
    graph = json.loads(read("dot", "-Tjson", path))

    def lines(item):
        return [step["text"] for step in item["_ldraw_"] if step["op"] == "T"]

    nodes = [lines(item) for item in graph["objects"]]
    return nodes, {(nodes[edge["tail"]][0], nodes[edge["head"]][0]): lines(edge) for edge in graph.get("edges", [])}
