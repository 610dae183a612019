package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// pipePatience keeps a script from hanging on a stdin that stays open and silent.
const pipePatience = 3 * time.Second

// atTerminal reports whether somebody can be asked.
func (a *app) atTerminal() bool {
	file, isFile := a.stdin.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// confirm asks a question, and returns nil only if the answer is yes.
func (a *app) confirm(ctx context.Context, question string) error {
	fmt.Fprint(a.stderr, printable(question), " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // a failure counts as no answer
		answers <- line
	}()
	terminal := a.atTerminal()
	var silence <-chan time.Time
	if !terminal {
		silence = time.After(pipePatience)
	}

	var answer string
	select {
	case answer = <-answers:
	case <-silence:
	case <-ctx.Done():
	}
	if !terminal || answer == "" { // no line break was echoed
		fmt.Fprintln(a.stderr)
	}
	switch word := strings.ToLower(strings.TrimSpace(answer)); {
	case word == "y", word == "yes":
		return nil
	case answer == "" && !terminal && ctx.Err() == nil:
		return usagef("there is no terminal to ask at, and no answer came; give --yes to go ahead")
	}
	return errors.New("not confirmed, so nothing was changed")
}
