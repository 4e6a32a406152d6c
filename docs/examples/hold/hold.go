// Works under the lock "report", and stops if it is lost: go run hold.go STEPS
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"time"
)

type event struct {
	Event string
	Fence uint64
}

// withLock calls work under the lock. Its context is cancelled if the lock is lost.
func withLock(name string, work func(ctx context.Context, token uint64) error) error {
	hold := exec.Command("redlock", "hold", "--fence", "--", name)
	hold.Stderr = os.Stderr
	input, err := hold.StdinPipe()
	if err != nil {
		return err
	}
	output, err := hold.StdoutPipe()
	if err != nil {
		return err
	}
	if err := hold.Start(); err != nil {
		return err
	}
	events := json.NewDecoder(output)
	var acquired event
	if events.Decode(&acquired) != nil {
		return fmt.Errorf("not acquired: %w", hold.Wait())
	}

	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		var next event
		for events.Decode(&next) == nil && next.Event != "lost" {
		}
	}()
	err = work(ctx, acquired.Fence)
	input.Close()
	<-ctx.Done()
	if hold.Wait() != nil {
		return errors.New("the lock is lost")
	}
	return err
}

func main() {
	steps, err := strconv.Atoi(os.Args[len(os.Args)-1])
	if err != nil {
		log.Fatal("give the number of steps")
	}
	err = withLock("report", func(ctx context.Context, token uint64) error {
		for step := 1; step <= steps; step++ {
			fmt.Printf("step %d with token %d\n", step, token)
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(100 * time.Millisecond):
			}
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}
