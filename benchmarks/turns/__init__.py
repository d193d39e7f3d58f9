"""What a turn costs in agentica_graph, in three other libraries and in a bare HTTP loop."""
