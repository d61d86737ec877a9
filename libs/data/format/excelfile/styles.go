package excelfile

import (
	"cmp"
	"fmt"
	"strings"
)

// A style is an index into the list that [stylesPart] writes.
type style int

const (
	generalStyle style = iota
	headerStyle
	// rightHeaderStyle stands above numbers and times, which are aligned to the right.
	rightHeaderStyle
	textStyle
	dateStyle
	// Each of these three is followed by one that also shows milliseconds.
	timeStyle
	_
	timestampStyle
	_
	utcStyle
	_
	// wholeStyle is followed by one for each number of decimal places, up to [excelDigits].
	wholeStyle
)

// formatCodes returns the number format of each style.
func formatCodes() []string {
	const date, clock = `yyyy\-mm\-dd`, "hh:mm:ss"
	codes := []string{
		generalStyle: "General", headerStyle: "@", rightHeaderStyle: "@", textStyle: "@", dateStyle: date,
		timeStyle: clock, timeStyle + 1: clock + ".000",
		timestampStyle: date + `\ ` + clock, timestampStyle + 1: date + `\ ` + clock + ".000",
		utcStyle: date + `\ ` + clock + `" UTC"`, utcStyle + 1: date + `\ ` + clock + `.000" UTC"`,
		wholeStyle: "0",
	}
	for places := range excelDigits {
		codes = append(codes, "0."+strings.Repeat("0", places+1))
	}
	return codes
}

// looks has the font and the alignment of the styles that are not plain. Font 1 is bold.
var looks = map[style]string{
	headerStyle:      `fontId="1" applyFont="1">`,
	rightHeaderStyle: `fontId="1" applyFont="1" applyAlignment="1"><alignment horizontal="right"/>`,
}

func stylesPart() string {
	const firstCustomID = 164
	builtIn := map[string]int{"General": 0, "0": 1, "0.00": 2, "@": 49}
	var formats, styles strings.Builder
	codes, custom := formatCodes(), 0
	for i, code := range codes {
		id, isBuiltIn := builtIn[code]
		if !isBuiltIn {
			id = firstCustomID + custom
			custom++
			fmt.Fprintf(&formats, `<numFmt numFmtId="%d" formatCode="%s"/>`, id, appendEncoded(nil, []byte(code)))
		}
		look := cmp.Or(looks[style(i)], `fontId="0">`)
		fmt.Fprintf(&styles, `<xf numFmtId="%d" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" %s</xf>`, id, look)
	}
	const typeface = `<sz val="11"/><name val="Calibri"/><family val="2"/>`
	return fmt.Sprintf(`<styleSheet xmlns="%s"><numFmts count="%d">%s</numFmts>`, mainNamespace, custom, &formats) +
		`<fonts count="2"><font>` + typeface + `</font><font><b/>` + typeface + `</font></fonts>` +
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>` +
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>` +
		fmt.Sprintf(`<cellXfs count="%d">%s</cellXfs>`, len(codes), &styles) +
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`
}
