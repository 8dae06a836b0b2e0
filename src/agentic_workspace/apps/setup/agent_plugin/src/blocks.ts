// Shows the program's lines as LM Studio's blocks.
import type { PredictionLoopHandlerController as Controller } from "@lmstudio/sdk";

type Block = ReturnType<Controller["createContentBlock"]>;
type ToolStatus = ReturnType<Controller["createToolStatus"]>;
type Status = ReturnType<Controller["createStatus"]>;
type StepState = Parameters<Controller["createStatus"]>[0];
type Call = { callId: number; name: string; parameters: Record<string, unknown> };

export type Part =
  | { type: "text" | "thinking"; text: string }
  | ({ type: "call" | "ask" } & Call)
  | { type: "status"; callId: number; status: Parameters<Controller["createToolStatus"]>[1] }
  | { type: "step"; key: string; state: StepState }
  | { type: "result"; callId: number; content: string };

const INTERRUPTED = "Interrupted. This call may or may not have run.";

export class Blocks {
  private open?: { type: "text" | "thinking"; block: Block };
  private readonly statuses = new Map<number, ToolStatus>();
  private readonly unfinished = new Set<number>();
  private readonly steps = new Map<string, { line: Status; state: StepState }>();

  constructor(private readonly ctl: Controller) {}

  show(part: Part): void {
    if (part.type === "text" || part.type === "thinking") {
      this.blockFor(part.type).appendText(part.text);
    } else if (part.type === "call") {
      const { callId, name, parameters } = part;
      this.close();
      this.ctl.createContentBlock().appendToolRequest({ callId, name, parameters });
      this.statuses.set(callId, this.ctl.createToolStatus(callId, { type: "toolCallQueued" }));
      this.unfinished.add(callId);
    } else if (part.type === "status") {
      this.statuses.get(part.callId)?.setStatus(part.status);
    } else if (part.type === "step") {
      this.showStep(part.key, part.state);
    } else if (part.type === "result") {
      const { callId, content } = part;
      this.unfinished.delete(callId);
      this.close();
      this.ctl.createContentBlock({ roleOverride: "tool" }).appendToolResult({ callId, content });
    }
  }

  // A card that the program left open, by crashing or being killed, would keep the whole reply looking busy.
  end(): void {
    this.close();
    for (const callId of this.unfinished) {
      this.show({ type: "status", callId, status: { type: "toolCallFailed", error: INTERRUPTED } });
      this.show({ type: "result", callId, content: INTERRUPTED });
    }
    for (const [key, { state }] of this.steps) {
      if (state.status === "waiting" || state.status === "loading") this.showStep(key, { ...state, status: "canceled" });
    }
  }

  private showStep(key: string, state: StepState): void {
    const line = this.steps.get(key)?.line;
    if (line) line.setState(state);
    else this.close();
    this.steps.set(key, { line: line ?? this.ctl.createStatus(state), state });
  }

  private close(): void {
    if (this.open?.type === "thinking") this.open.block.setStyle({ type: "thinking", ended: true });
    this.open = undefined;
  }

  private blockFor(type: "text" | "thinking"): Block {
    if (this.open?.type === type) return this.open.block;
    this.close();
    const options = type === "thinking" ? { style: { type }, includeInContext: false } : {};
    this.open = { type, block: this.ctl.createContentBlock(options) };
    return this.open.block;
  }
}
