/// The command line that the examples on graphs share.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdio>
#include <dotcompute/dotcompute.hpp>
#include <functional>
#include <string>
#include <vector>

#include "cli/files.hpp"
#include "edge_list.hpp"

/// Gives a value for each node, as text.
using GraphSolver = std::function<std::vector<std::string>(const dc::Runtime&, const dc::Device&, const EdgeList&)>;

/// Adds EDGES, --device and --out to `app`, writes a line `id<TAB>value` for each node, and returns the exit status.
inline int run_graph_program(CLI::App& app, int argc, char** argv, bool with_weights, const GraphSolver& solve) {
  std::string edges;
  std::string device;
  std::string out = "-";
  app.add_option("EDGES", edges, "A line for each edge: the ids of its start and its end. It may be gzipped")
      ->required();
  app.add_option("--device", device, "Such as cpu or cuda:1 (default: the best)");
  app.add_option("--out", out, "The file to write (default: the standard output)");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  dc::cli::OutputFile output{out};
  if (output.would_replace(edges)) throw std::runtime_error{"'" + out + "' is the edge list itself; name another file"};
  const EdgeList graph = read_edge_list(edges, with_weights);
  for (const std::string& note : graph.notes) std::fprintf(stderr, "%s: %s\n", app.get_name().c_str(), note.c_str());

  const dc::Runtime runtime;
  const std::vector<std::string> values =
      solve(runtime, device.empty() ? runtime.device() : runtime.device(device), graph);
  std::string text;
  for (std::size_t node = 0; node < values.size(); ++node)
    text += std::to_string(graph.ids[node]) + '\t' + values[node] + '\n';
  output.write(text);
  output.commit();
  return 0;
}
