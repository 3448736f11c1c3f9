// Parses the C files on the command line, queries their trees, then edits and parses them again.

#include "workload.h"

#include <tree_sitter/api.h>

const TSLanguage *tree_sitter_c(void);

static void print_tree(const TSTree *tree) {
  TSNode root = ts_tree_root_node(tree);
  char *text = ts_node_string(root);
  printf("%u nodes %016llx\n", ts_node_descendant_count(root), digest(text, strlen(text)));
  free(text);
}

static void print_matches(const TSQuery *query, const TSTree *tree) {
  TSQueryCursor *cursor = ts_query_cursor_new();
  ts_query_cursor_exec(cursor, query, ts_tree_root_node(tree));
  unsigned long matches = 0, positions = 0;
  for (TSQueryMatch match; ts_query_cursor_next_match(cursor, &match); matches++)
    positions += ts_node_start_byte(match.captures[0].node);
  printf("%lu matches %lu\n", matches, positions);
  ts_query_cursor_delete(cursor);
}

// Blanks a semicolon, so that the parser has to recover from an error.
static TSTree *reparse_with_typo(TSParser *parser, TSTree *tree, char *text) {
  uint32_t size = strlen(text);
  char *semicolon = strchr(text + random_below(size / 2), ';');
  REQUIRE(semicolon);
  *semicolon = ' ';
  uint32_t at = semicolon - text;
  TSPoint start = {0, 0};
  for (uint32_t i = 0; i < at; i++)
    start = text[i] == '\n' ? (TSPoint){start.row + 1, 0} : (TSPoint){start.row, start.column + 1};
  TSPoint end = {start.row, start.column + 1};
  ts_tree_edit(tree, &(TSInputEdit){at, at + 1, at + 1, start, end, end});
  TSTree *edited = ts_parser_parse_string(parser, tree, text, size);
  ts_tree_delete(tree);
  return edited;
}

int main(int argc, char **argv) {
  static const char patterns[] = "(call_expression function: (identifier) @callee)"
                                 "(field_expression field: (field_identifier) @field)";
  uint32_t error_offset;
  TSQueryError error;
  TSQuery *query = ts_query_new(tree_sitter_c(), patterns, strlen(patterns), &error_offset, &error);
  TSParser *parser = ts_parser_new();
  REQUIRE(query && ts_parser_set_language(parser, tree_sitter_c()));
  for (int i = 1; i < argc; i++) {
    char *text = read_file(argv[i]);
    TSTree *tree = ts_parser_parse_string(parser, NULL, text, strlen(text));
    print_matches(query, tree);
    tree = reparse_with_typo(parser, tree, text);
    print_tree(tree);
    ts_tree_delete(tree);
    free(text);
  }
  ts_parser_delete(parser);
  ts_query_delete(query);
  return 0;
}
