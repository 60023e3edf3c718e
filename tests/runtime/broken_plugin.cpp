/// Built three ways: with no entry point, for a later version, and with an empty table.
#include <dotcompute/plugin.h>

#ifdef TABLE_VERSION
const dc_plugin* dc_get_plugin(uint32_t /*runtime_version*/) {
  static dc_plugin table{};
  table.version = TABLE_VERSION;
  table.size = sizeof table;
  return &table;
}
#endif
