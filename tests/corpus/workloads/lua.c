// Runs the Lua script that is named on the command line.

#include "workload.h"

#include <lauxlib.h>
#include <lualib.h>

int main(int argc, char **argv) {
  lua_State *lua = luaL_newstate();
  REQUIRE(lua && argc == 2);
  luaL_openlibs(lua);
  if (luaL_dofile(lua, argv[1])) {
    fprintf(stderr, "%s\n", lua_tostring(lua, -1));
    return 1;
  }
  lua_close(lua);
  return 0;
}
