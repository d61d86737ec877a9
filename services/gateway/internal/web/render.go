package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"html/template"
	"io/fs"
	"maps"
	"mime"
	"net/http"
	"sync"
)

//go:embed templates/* static
var files embed.FS

// pages holds each page's templates, which are parsed when it is first shown.
var pages sync.Map

// frame has the layout and the parts that pages share.
var frame = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(functions).Option("missingkey=zero").ParseFS(files, "templates/_*.html"))
})

// render runs "layout" for a whole page, or "main" for the part of it that changes.
func (v *visit) render(page *view, part string) ([]byte, error) {
	parsed, known := pages.Load(page.template)
	if !known {
		parsed = template.Must(template.Must(frame().Clone()).ParseFS(files, "templates/"+page.template+".html"))
		pages.Store(page.template, parsed)
	}
	all := data{"V": v, "Page": page}
	maps.Copy(all, page.Data)
	var html bytes.Buffer
	err := parsed.(*template.Template).ExecuteTemplate(&html, part, all)
	return html.Bytes(), err
}

func (v *visit) send(page *view) {
	switch {
	case page.location != "":
		http.Redirect(v.w, v.r, page.location, http.StatusSeeOther)
	case page.download != nil:
		if err := page.download(); err != nil {
			panic(http.ErrAbortHandler) // so that the browser does not take a part for the whole
		}
	default:
		html, err := v.render(page, "layout")
		if err != nil {
			page = v.failure(err)
			html, _ = v.render(page, "layout")
		}
		v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
		v.w.WriteHeader(page.status)
		_, _ = v.w.Write(html)
	}
}

// attachment has the browser save what write gives, and never show it.
func (v *visit) attachment(name string, write func() error) *view {
	return &view{download: func() error {
		v.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
		return write()
	}}
}

// assetVersion changes with any asset, so browsers may keep them for ever.
var assetVersion = sync.OnceValue(func() string {
	hash := sha256.New()
	names, _ := fs.Glob(files, "static/*")
	for _, name := range names {
		content, _ := files.ReadFile(name)
		hash.Write(content)
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
})

func serveAsset(w http.ResponseWriter, r *http.Request) {
	if r.PathValue("version") == assetVersion() {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	assets, _ := fs.Sub(files, "static")
	http.ServeFileFS(w, r, assets, r.PathValue("file"))
}
