package tasks

import (
	"regexp"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// A Frame is a data frame that a Python task returned: a Parquet file in the artifact store.
// An output shows it as {frame, columns, row_count}.
type Frame struct {
	Key      string
	RowCount int64
}

// frameKey keeps data that poses as a frame from naming any other file.
var frameKey = regexp.MustCompile(`^runs/[0-9a-f-]{36}/files/[0-9a-f-]{36}/frame-\d+\.parquet$`)

// FrameOf returns the frame that v shows, if it shows one.
func FrameOf(v template.Value) (frame Frame, ok bool) {
	dict, ok := v.(*template.Dict)
	if !ok {
		return frame, false
	}
	key, _ := dict.Get("frame")
	count, _ := dict.Get("row_count")
	frame.Key, _ = key.(string)
	frame.RowCount, _ = count.(int64)
	return frame, frameKey.MatchString(frame.Key)
}
