package tasks

import (
	"reflect"
)

// CSVFetch is the spec of `csv.fetch`.
type CSVFetch struct {
	URLs       []PathOrCall `json:"urls" required:"true" doc:"The addresses to fetch, or with connection their paths. An entry may also be {connection, path}."`
	Connection string       `json:"connection" doc:"An http connection, which gives the host and credentials."`
	MaxBytes   int          `json:"max_bytes" doc:"The size limit of one file. By default 10 GB."`
	DefaultConnection
}

var csvFetchType = &Type{
	Name: "csv.fetch", Queue: CSVQueue, Class: Read, Spec: reflect.TypeFor[CSVFetch](),
	Doc:       "Downloads CSV files into the run's artifacts, and sorts them by whether they have rows.",
	OutputDoc: "the lists of files `ok`, `empty` and `not_found`",
}
