package tm1

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// FileFolder is where a server keeps uploaded files.
func FileFolder(v12 bool) string {
	if v12 {
		return "Files"
	}
	return "Blobs"
}

func (c *Client) files() string { return "/Contents" + key(FileFolder(c.isV12())) + "/Contents" }

func viewsOf(cube *Cube) string { return "/Cubes" + key(cube.Name) + "/Views" }

func (c *Client) filePath(name string) string { return c.files() + key(name+".csv") }
func viewPath(cube *Cube, name string) string { return viewsOf(cube) + key("}"+name) }

// Sweep deletes the file and the view that a write of that name left on the server, if its executor was killed.
func (c *Client) Sweep(ctx context.Context, cube *Cube, name string) error {
	if !c.Admin {
		return nil
	}
	return errors.Join(c.remove(ctx, c.filePath(name)), c.remove(ctx, viewPath(cube, name)))
}

// create makes a temporary entity. It waits for the response even after a cancel, since otherwise the delete could
// reach the server first.
func (c *Client) create(ctx context.Context, path string, entity object) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	sending, release := withGrace(ctx)
	defer release()
	return c.do(sending, &call{method: http.MethodPost, path: path, body: encode(entity)})
}

func (c *Client) writeByProcess(ctx context.Context, w Write) (err error) {
	file, rows, rest := w.split()
	process := object{"Name": "", "Parameters": []object{}, "MetadataProcedure": "", "DataSource": object{"Type": "None"}}
	prolog := ""
	if w.ClearFirst != nil {
		defer func() { err = errors.Join(err, c.remove(ctx, viewPath(w.Cube, w.Name))) }()
		view := object{"@odata.type": "ibm.tm1.api.v1.MDXView", "Name": "}" + w.Name, "MDX": w.ClearFirst.mdx(w.Cube)}
		if err := c.create(ctx, viewsOf(w.Cube), view); err != nil {
			return fmt.Errorf("make the view to clear: %w", err)
		}
		prolog = fmt.Sprintf("ViewZeroOut(%s, %s);\r\n", literal(w.Cube.Name), literal("}"+w.Name))
	}
	if rows > 0 {
		defer func() { err = errors.Join(err, c.remove(ctx, c.filePath(w.Name))) }()
		if err := c.upload(ctx, w.Name, file); err != nil {
			return fmt.Errorf("upload the cells: %w", err)
		}
		prolog += "SetInputCharacterSet('TM1CS_UTF8');\r\nnWritten = 0;\r\n"
		c.addLoad(process, w, rows)
	}
	process["PrologProcedure"] = prolog
	if prolog != "" {
		if err := c.run(ctx, process); err != nil {
			return err
		}
	}
	return c.writeByRequests(ctx, rest)
}

// split returns a data file of the cells that a process can load, and the remaining cells: those with a line
// break, and those with a colon in an element's name, which a process reads as hierarchy:element.
func (w *Write) split() (file []byte, rows int, rest *Cells) {
	quote := func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }
	const unfit = "\n"
	names := newElementTexts(w.Cube, func(_ *Dimension, name string) string {
		if strings.ContainsAny(name, ":\r\n") {
			return unfit
		}
		return quote(name)
	})
	rest, hasText := &Cells{Cube: w.Cube}, w.hasText()
	for i, value := range w.Values {
		start := len(file)
		file = names.appendCell(file, w.At(i))
		if bytes.IndexByte(file[start:], unfit[0]) >= 0 || value.Text != "" && strings.ContainsAny(value.Text, "\r\n") {
			file = file[:start]
			rest.Add(w.At(i), value)
			continue
		}
		file = strconv.AppendFloat(append(file, ','), value.Number, 'g', -1, 64)
		if w.Cube.HoldsText(w.At(i)) {
			file = append(append(file, ",1,"...), quote(value.Text)...)
		} else if hasText {
			file = append(file, `,0,""`...)
		}
		file = append(file, "\r\n"...)
		rows++
		if i == 0 {
			file = slices.Grow(file, (len(file)+8)*len(w.Values))
		}
	}
	return file, rows, rest
}

func (c *Cells) hasText() bool {
	for i := range c.Values {
		if c.Cube.HoldsText(c.At(i)) {
			return true
		}
	}
	return false
}

func (c *Client) upload(ctx context.Context, name string, content []byte) error {
	document := object{"@odata.type": "#ibm.tm1.api.v1.Document", "ID": name + ".csv", "Name": name + ".csv"}
	if err := c.create(ctx, c.files(), document); err != nil {
		return err
	}
	return c.doWithRetry(ctx, &call{method: http.MethodPut, path: c.filePath(name) + "/Content", body: content, contentType: "application/octet-stream"})
}

// addLoad makes the process load the file, and roll back unless it read every row. If the process also clears, it
// checks that each cell is writable, so that the clear is never committed without the new values.
func (c *Client) addLoad(process object, w Write, rows int) {
	var variables []object
	declare := func(name, kind string) {
		variables = append(variables, object{"Name": name, "Type": kind, "Position": len(variables) + 1, "StartByte": 0, "EndByte": 0})
	}
	var elements []string
	for position := range w.Cube.Dimensions {
		elements = append(elements, "vElement"+strconv.Itoa(position+1))
		declare(elements[position], "String")
	}
	declare("vNumber", "Numeric")
	if w.hasText() {
		declare("vIsText", "Numeric")
		declare("vText", "String")
	}
	file := w.Name + ".csv"
	if !c.isV12() {
		file += ".blb"
	}
	process["Variables"] = variables
	process["DataSource"] = object{
		"Type": "ASCII", "dataSourceNameForServer": file, "dataSourceNameForClient": file, "asciiHeaderRecords": 0,
		"asciiDelimiterType": "Character", "asciiDelimiterChar": ",", "asciiQuoteCharacter": `"`, "asciiDecimalSeparator": ".", "asciiThousandSeparator": "",
	}
	cell, data := literal(w.Cube.Name)+", "+strings.Join(elements, ", "), ""
	if w.ClearFirst != nil {
		data = fmt.Sprintf("IF(CellIsUpdateable(%s) = 0);\r\nItemReject('the cell cannot be written: ' | %s);\r\nENDIF;\r\n", cell, strings.Join(elements, " | ', ' | "))
	}
	if !w.hasText() {
		data += fmt.Sprintf("CellPutN(vNumber, %s);\r\n", cell)
	} else {
		data += fmt.Sprintf("IF(vIsText = 1);\r\nCellPutS(vText, %[1]s);\r\nELSE;\r\nCellPutN(vNumber, %[1]s);\r\nENDIF;\r\n", cell)
	}
	process["DataProcedure"] = data + "nWritten = nWritten + 1;"
	process["EpilogProcedure"] = fmt.Sprintf("IF(nWritten <> %d);\r\nProcessRollback;\r\nENDIF;", rows)
}

// run executes a process, with no retry, since a process whose response was lost may still be running.
func (c *Client) run(ctx context.Context, process object) error {
	var result struct {
		ProcessExecuteStatusCode string
		ErrorLogFile             struct{ Filename string }
	}
	err := c.do(ctx, &call{method: http.MethodPost, path: "/ExecuteProcessWithReturn?$expand=*", body: encode(object{"Process": process}), async: true, read: into(&result)})
	if err != nil || result.ProcessExecuteStatusCode == "CompletedSuccessfully" {
		return err
	}
	failure := &ProcessError{Status: result.ProcessExecuteStatusCode}
	if name := result.ErrorLogFile.Filename; name != "" {
		// Without its log, the failure still has its status.
		_ = c.do(ctx, &call{method: http.MethodGet, path: "/ErrorLogFiles" + key(name) + "/Content", read: func(answer *http.Response) error {
			start, err := io.ReadAll(io.LimitReader(answer.Body, 1000))
			failure.Log = strings.TrimSpace(strings.ToValidUTF8(strings.TrimPrefix(string(start), "\uFEFF"), ""))
			return err
		}})
	}
	return failure
}
