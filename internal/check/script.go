package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/pg"
)

// Side is what a database is to the pipelines. One database can be both.
type Side string

// The two sides. The target's database also holds the state.
const (
	Source Side = "source"
	Target Side = "target"
)

const runAgain = "the role may not yet see all that needs setting up; once this SQL has been run, run `georefresh check --sql` again"

// part is the DBA's SQL for one database.
type part struct {
	identity, name, address string
	sides                   []Side
	lines                   []string
}

// run adds statements. Pipelines often need the same ones, which go in once.
func (p *part) run(statements ...string) {
	for _, statement := range statements {
		p.add(statement + ";\n")
	}
}

// remark adds a comment.
func (p *part) remark(text string) { p.add(comment(text)) }

func (p *part) add(line string) {
	if !slices.Contains(p.lines, line) {
		p.lines = append(p.lines, line)
	}
}

// comment keeps text a comment even if a name in it has a line break.
func comment(text string) string {
	return "-- " + strings.NewReplacer("\n", "\n-- ", "\r", "\n-- ").Replace(text) + "\n"
}

// Script returns the SQL after which the configured roles can run refreshes,
// with one transaction for each database. A side that is not empty keeps it to
// the databases on that side.
func (r *Report) Script(side Side) string {
	var sections []string
	if len(r.parts) > 1 && side == "" {
		sections = append(sections, comment("Each part below is for another database. To print one alone, add --part source or\n"+
			"--part target, and a pipeline's name if the sources are in several databases."))
	}
	for _, p := range r.parts {
		if side == "" || slices.Contains(p.sides, side) {
			sections = append(sections, p.script(len(r.parts) > 1))
		}
	}
	if r.partial {
		sections = append(sections, comment("Not complete: "+runAgain+"."))
	}
	return strings.Join(sections, "\n")
}

func (p *part) script(guarded bool) string {
	sides := "source and target"
	if len(p.sides) == 1 {
		sides = string(p.sides[0])
	}
	text := comment(fmt.Sprintf("georefresh set-up for the %s database, %s at %s", sides, p.name, p.address))
	if len(p.lines) == 0 {
		return text + comment("Nothing is missing.")
	}
	text += "BEGIN;\n" + pg.BriefLocks + "; -- the application's queries would queue behind a longer wait\n"
	if guarded {
		text += "DO " + pg.Literal(fmt.Sprintf("BEGIN IF current_database() <> %s THEN RAISE 'this part is for another database'; END IF; END",
			pg.Literal(p.name))) + ";\n"
	}
	return text + strings.Join(p.lines, "") + "COMMIT;\n"
}
