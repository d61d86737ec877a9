package record

// A WatermarkOverride is an operator's wish that a task read from elsewhere than its watermark. The watermark
// itself is in the task's target, where the task also notes the ID of the override that it has applied.
type WatermarkOverride struct {
	ID string `json:"id" doc:"Tells it from earlier overrides, so that it is applied once."`
	// Value is empty for a reset, after which the task reads all rows.
	Value string `json:"value,omitempty" doc:"The watermark to read from. Without one, all rows are read."`
}
