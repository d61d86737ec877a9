package csvfile

import (
	"strings"
	"testing"
)

func TestARowOfUnitsIsNotLoadedUnasked(t *testing.T) {
	const body = "a,1,2.5\nb,2,3.5\n"
	for _, units := range []string{",pcs,kg", "name,count,mass", ",,kg", ",-,kg", "text,,$", "text,,(kg)"} {
		content := "item,n,mass\n" + units + "\n" + body
		if _, err := describe(content, testOptions{}, guessRows); err == nil || !strings.Contains(err.Error(), "line 2") || !strings.Contains(err.Error(), "unit_rows") {
			t.Errorf("%s: got %v", units, err)
		}
		wantTable(t, content, testOptions{UnitRows: new(1)}, "item:text|n:integer|mass:decimal\na|1|2.5\nb|2|3.5")
	}
	wantTable(t, "n,mass\npcs,kg\n1,2\n3,4\n", testOptions{UnitRows: new(0)}, "n:text|mass:text\npcs|kg\n1|2\n3|4")
	wantTable(t, "item,n,mass\nc,NA,NA\n"+body, testOptions{Nulls: []string{"NA"}}, "item:text|n:integer|mass:decimal\nc|∅|∅\na|1|2.5\nb|2|3.5")
	wantTable(t, "n,m,note\nopen,open,we have not yet been told\n1,2,a\n3,5,b\n", testOptions{}, "n:text|m:text|note:text\nopen|open|we have not yet been told\n1|2|a\n3|5|b")
	wantTable(t, "item,n\nc,many\na,1\nb,2\n", testOptions{}, "item:text|n:text\nc|many\na|1\nb|2")
}
