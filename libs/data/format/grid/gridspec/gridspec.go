// Package gridspec declares the fields that the loads of CSV files and of workbooks share.
package gridspec

// Fields say how values are spelled, and which rows are data.
type Fields struct {
	Decimal    string `json:"decimal" doc:"The decimal mark of numbers that are written as text, a point or a comma."`
	DateFormat string `json:"date_format" doc:"How dates that are written as text are spelled, such as %d/%m/%Y."`
	SkipLines  *int   `json:"skip_lines" since:"2" doc:"How many lines at the top are left out, empty ones included."`
	HeaderLine int    `json:"header_line" doc:"The line, from 1, that holds the column names. By default it is found from the file."`
	NoHeader   bool   `json:"no_header" doc:"Whether the first row is data. The columns are then column_1, column_2 and so on."`
	UnitRows   *int   `json:"unit_rows" doc:"How many rows right below the header are not data."`
	FooterRows *int   `json:"footer_rows" doc:"How many rows at the end are not data. Empty rows do not count."`
	KeepTotal  bool   `json:"keep_total" since:"2" doc:"Whether a last row that is the sum of those above it is data."`
}
