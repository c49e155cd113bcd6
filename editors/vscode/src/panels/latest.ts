/**
 * Makes `work` run once at a time. Calls that arrive meanwhile become one more call, so requests never pile up, and
 * the last state is always seen. A call's promise ends when none is left.
 */
export function latest(work: () => Promise<void>): () => Promise<void> {
    let wanted = false;
    let running: Promise<void> | undefined;
    const drain = async () => {
        try {
            while (wanted) {
                wanted = false;
                await work();
            }
        } finally {
            running = undefined;
        }
    };
    return () => {
        wanted = true;
        return (running ??= Promise.resolve().then(drain));
    };
}
