package tm1spec

import (
	"maps"
	"slices"
)

// bedrockNames maps Bedrock's current and former parameter names to the keys of a TM1 task.
var bedrockNames = map[string]string{
	"unified_bedrock_params":  "bedrock_params",
	"tm1_service":             "tm1_connection",
	"target_tm1_service":      "target_tm1_connection",
	"sql_engine":              "sql_connection",
	"ignore_missing_elements": "check_missing_elements",
	"table_name":              "target_table_name",
	"data_mdx_list":           "data_mdx",
}

// bedrockIgnored lists Bedrock's parameters that a TM1 task accepts and ignores, since it handles them
// automatically, or they only tune Bedrock itself.
var bedrockIgnored = []string{
	"use_mixed_datatypes", "cast_cell_type_mapping_on_values", "case_and_space_insensitive_inputs", "log_missing_elements", "output_missing_elements",
	"element_query_mode", "audit_mode", "check_missing_elements_audit", "use_ti", "use_blob", "async_write", "slice_size_of_dataframe", "remove_blob",
	"chunksize", "max_workers", "verbose_logging_mode", "verbose_logging_output_dir", "dtype", "low_memory", "memory_map",
}

// A bedrockLimit is a Bedrock parameter that is accepted only with certain values, which have no effect.
type bedrockLimit struct {
	allowed []string
	// instead is the remedy to suggest for any other value.
	instead string
}

const noCallbacks = "a TM1 task calls no Python function; use mapping_steps, or a SQL or Python task before it"

var drivers = []string{"sqlalchemy", "pyodbc", "psycopg2", "snowflake"}

// bedrockLimits has those parameters by name.
var bedrockLimits = map[string]bedrockLimit{
	"mdx_function":             {[]string{"native_view_extractor"}, noCallbacks},
	"sql_function":             {drivers, noCallbacks},
	"clear_function":           {drivers, noCallbacks},
	"csv_function":             {nil, noCallbacks},
	"value_function":           {nil, noCallbacks},
	"pre_load_function":        {nil, noCallbacks},
	"pre_load_args":            {nil, noCallbacks},
	"pre_load_kwargs":          {nil, noCallbacks},
	"target_metadata_function": {nil, noCallbacks},
	"data_metadata_function":   {nil, noCallbacks},
	"parse_dates":              {[]string{"false"}, "names are always read as they are written; map them with a step"},
	"mode":                     {[]string{"w"}, "a file is always replaced whole, so that a retry adds no rows"},
	"index":                    {[]string{"false"}, "rows are not numbered"},
	"float_format":             {nil, "numbers are always written in full"},
	"compression":              {[]string{"infer"}, "the files are plain CSV"},
}

// bedrockKeys lists all the names above.
func bedrockKeys() []string {
	return slices.Concat(bedrockIgnored, slices.Sorted(maps.Keys(bedrockNames)), slices.Sorted(maps.Keys(bedrockLimits)))
}
