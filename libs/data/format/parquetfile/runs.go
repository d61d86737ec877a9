package parquetfile

import "encoding/binary"

// runs reads small numbers in Parquet's hybrid of run lengths and bit packing, one at a time. So a
// run of a billion takes no memory. It holds levels, indexes into a dictionary, and booleans.
type runs struct {
	data  []byte
	width uint
	// left counts the numbers of the current run. They all equal repeated, unless isPacked.
	left     uint64
	isPacked bool
	repeated uint32
	// bits has the next count bits of a packed run.
	bits  uint64
	count uint
}

func (r *runs) next() (_ uint32, ok bool) {
	if r.left == 0 && !r.startRun() {
		return 0, false
	}
	r.left--
	if !r.isPacked {
		return r.repeated, true
	}
	for r.count < r.width {
		if len(r.data) == 0 {
			return 0, false
		}
		r.bits |= uint64(r.data[0]) << r.count
		r.count += 8
		r.data = r.data[1:]
	}
	number := uint32(r.bits & (1<<r.width - 1))
	r.bits >>= r.width
	r.count -= r.width
	return number, true
}

func (r *runs) startRun() (ok bool) {
	for r.left == 0 {
		header, size := binary.Uvarint(r.data)
		if size <= 0 {
			return false
		}
		r.data = r.data[size:]
		r.left = header >> 1
		r.isPacked = header&1 == 1
		if r.isPacked {
			r.left *= 8
			continue
		}
		size = int(r.width+7) / 8
		if size > len(r.data) {
			return false
		}
		var number [4]byte
		copy(number[:], r.data[:size])
		r.repeated = binary.LittleEndian.Uint32(number[:])
		r.data = r.data[size:]
	}
	return true
}
