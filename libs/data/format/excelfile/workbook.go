package excelfile

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A workbook is what the small parts of a file say. It holds nothing open.
type workbook struct {
	document *archive.Document
	sheets   []sheet
	// stringsPart names the shared strings, if there are any.
	stringsPart string
	// formats has the number format of each style.
	formats []numberFormat
	// from1904 says that dates count from 1904, as old Macs had them.
	from1904 bool
	// awaitsCalculation says that its writer asks for every formula to be calculated when it is opened.
	awaitsCalculation bool
}

type sheet struct {
	name, part string
	hidden     bool
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

func openWorkbook(content *io.SectionReader) (*workbook, error) {
	if err := refuseOtherFile(content); err != nil {
		return nil, err
	}
	document, err := archive.OpenDocument(content)
	if err != nil {
		return nil, err
	}
	w := &workbook{document: document}
	related, err := w.relationshipsOf("")
	if err != nil {
		return nil, err
	}
	main := cmp.Or(targetOf(related, "officeDocument"), "xl/workbook.xml")
	if err := refuseOtherDocument(document, main); err != nil {
		return nil, err
	}
	related, err = w.relationshipsOf(main)
	if err != nil {
		return nil, err
	}
	if err := w.readMain(main, related); err != nil {
		return nil, err
	}
	w.stringsPart = targetOf(related, "sharedStrings")
	return w, w.readStyles(targetOf(related, "styles"))
}

// relationshipsOf returns those of a part, or of the whole file, with their targets as full names.
func (w *workbook) relationshipsOf(part string) ([]relationship, error) {
	var list struct {
		All []relationship `xml:"Relationship"`
	}
	folder, name := path.Split(part)
	if err := w.decode(folder+"_rels/"+name+".rels", &list); err != nil {
		return nil, err
	}
	for i, r := range list.All {
		if !path.IsAbs(r.Target) {
			list.All[i].Target = path.Join(folder, r.Target)
		}
	}
	return list.All, nil
}

// targetOf goes by the end of a type's address, which the strict and the usual variant of the format share.
func targetOf(related []relationship, kind string) string {
	for _, r := range related {
		if path.Base(r.Type) == kind {
			return r.Target
		}
	}
	return ""
}

func (w *workbook) readMain(part string, related []relationship) error {
	var main struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			OnLoad bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			ID    string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	if err := w.decode(part, &main); err != nil {
		return err
	}
	w.from1904 = main.Properties.From1904
	w.awaitsCalculation = main.Calculation.OnLoad
	byID := map[string]relationship{}
	for _, r := range related {
		byID[r.ID] = r
	}
	for _, s := range main.Sheets {
		r, isListed := byID[s.ID]
		if !isListed && s.ID != "" {
			return damaged("it does not say where the sheet %q is", s.Name)
		}
		if path.Base(r.Type) == "worksheet" { // and not a chart
			w.sheets = append(w.sheets, sheet{name: s.Name, part: r.Target, hidden: strings.Contains(strings.ToLower(s.State), "hidden")})
		}
	}
	return nil
}

func (w *workbook) readStyles(part string) error {
	var styles struct {
		Formats []struct {
			ID   int    `xml:"numFmtId,attr"`
			Code string `xml:"formatCode,attr"`
		} `xml:"numFmts>numFmt"`
		Cells []struct {
			Format int `xml:"numFmtId,attr"`
		} `xml:"cellXfs>xf"`
	}
	if err := w.decode(part, &styles); err != nil {
		return err
	}
	custom := map[int]numberFormat{}
	for _, f := range styles.Formats {
		custom[f.ID] = parseNumberFormat(f.Code)
	}
	for _, style := range styles.Cells {
		format, isCustom := custom[style.Format]
		if !isCustom {
			format = builtInFormat(style.Format)
		}
		w.formats = append(w.formats, format)
	}
	return nil
}

// decode reads one of the small parts. If it is missing, into stays as it is.
func (w *workbook) decode(part string, into any) error {
	const maxBytes = 32 << 20
	size, exists := w.document.Size(part)
	if !exists {
		return nil
	}
	if size > maxBytes {
		return rows.Errorf("the workbook's part %s has over %d MiB; save its data in a new workbook", part, maxBytes>>20)
	}
	content, err := w.document.Open(part)
	if err != nil {
		return err
	}
	defer content.Close()
	text, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	if err := xml.Unmarshal(text, into); err != nil {
		return damaged("%s: %v", part, err)
	}
	return nil
}

// An openPart is one of the large parts.
type openPart struct {
	tagScanner
	io.Closer
}

func (w *workbook) open(part string) (*openPart, error) {
	content, err := w.document.Open(part)
	if err != nil {
		return nil, err
	}
	if size, _ := w.document.Size(part); size > chunksAhead*chunkBytes {
		content = newReadAhead(content)
	}
	return &openPart{tagScanner{source: content}, content}, nil
}

// pick returns the sheet of that name or, without one, the only visible sheet that has data.
func (w *workbook) pick(name string) (sheet, error) {
	if name != "" {
		i := rows.MatchNames([]string{strings.TrimSpace(name)}, trimmedNames(w.sheets))[0]
		if i < 0 {
			return sheet{}, rows.Errorf("`sheet` is %q, but the workbook's sheets are %q", name, trimmedNames(w.sheets))
		}
		return w.sheets[i], nil
	}
	filled, err := w.sheetsWithData()
	switch {
	case err != nil:
		return sheet{}, err
	case len(filled) == 0:
		return sheet{}, rows.Errorf("no visible sheet has data; if a hidden one has, set `sheet` to one of %q", trimmedNames(w.sheets))
	case len(filled) > 1:
		return sheet{}, rows.Errorf("%d sheets have data; set `sheet` to one of %q", len(filled), trimmedNames(filled)).Suggest("sheet", w.largest(filled).name)
	default:
		return filled[0], nil
	}
}

func trimmedNames(sheets []sheet) []string {
	names := make([]string, len(sheets))
	for i, s := range sheets {
		names[i] = strings.TrimSpace(s.name)
	}
	return names
}

func (w *workbook) sheetsWithData() (filled []sheet, _ error) {
	for _, s := range w.sheets {
		if s.hidden {
			continue
		}
		source, err := w.openSheet(s, cellOptions{})
		if err != nil {
			return nil, err
		}
		_, err = source.Scan()
		_ = source.Close() // nothing was written
		if err == nil {
			filled = append(filled, s)
		} else if !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	return filled, nil
}

func (w *workbook) largest(sheets []sheet) (largest sheet) {
	var most int64
	for _, s := range sheets {
		if size, _ := w.document.Size(s.part); size > most {
			largest = s
			most = size
		}
	}
	return largest
}
