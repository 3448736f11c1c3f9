// Runs the SQL file that is named on the command line in memory, and prints every row.

#include "workload.h"

#include <sqlite3.h>

static int print_row(void *context, int columns, char **values, char **names) {
  (void)context, (void)names;
  for (int i = 0; i < columns; i++)
    printf("%s%c", values[i] ? values[i] : "NULL", i + 1 < columns ? '|' : '\n');
  return 0;
}

static void run(sqlite3 *database, const char *sql) {
  char *error = NULL;
  if (sqlite3_exec(database, sql, print_row, NULL, &error) != SQLITE_OK) {
    fprintf(stderr, "%s\n", error);
    exit(1);
  }
}

// Many short statements, which spend their time in the parser and the planner.
static void run_short_statements(sqlite3 *database) {
  for (int i = 0; i < 400; i++) {
    char *sql = sqlite3_mprintf("UPDATE item SET price = price + 0.5 WHERE id = %u;"
                                "SELECT i.name, count(*), max(s.amount) FROM item i"
                                " LEFT JOIN sale s ON s.item = i.id AND s.day BETWEEN 10 AND %u"
                                " WHERE i.id IN (%d, %d) GROUP BY i.id ORDER BY 2, 1 LIMIT 1",
                                1 + random_below(2000), random_below(365), i + 1, 2 * i + 1);
    run(database, sql);
    sqlite3_free(sql);
  }
}

int main(int argc, char **argv) {
  sqlite3 *database;
  REQUIRE(argc == 2 && sqlite3_open(":memory:", &database) == SQLITE_OK);
  char *script = read_file(argv[1]);
  run(database, script);
  run_short_statements(database);
  free(script);
  REQUIRE(sqlite3_close(database) == SQLITE_OK);
  return 0;
}
