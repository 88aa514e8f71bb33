/* IMAGE_LOAD_CONFIG_DIRECTORY32, which tells the loader where the table of SafeSEH handlers is. */

/* The linker defines both. The count is the second symbol's address. */
extern const char __safe_se_handler_table[], __safe_se_handler_count[];

const struct {
    unsigned size;
    unsigned unused[15];
    const void *handler_table, *handler_count;
} _load_config_used = {
    .size = sizeof _load_config_used,
    .handler_table = __safe_se_handler_table,
    .handler_count = __safe_se_handler_count,
};
