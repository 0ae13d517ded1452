// The microphone as blocks of samples, which are also kept, to listen to afterwards.

import { openMicrophone } from "../recording/microphone.js";

export class Capture {
  #context = new AudioContext();
  #stream = null;
  #blocks = [];

  /** In hertz. It is the device's own, since not every browser resamples a microphone. */
  get rate() {
    return this.#context.sampleRate;
  }

  /** Ask for the microphone. `onLost` is called if it is unplugged or taken away. */
  async open(onLost) {
    await this.#context.audioWorklet?.addModule(new URL("worklet.js", import.meta.url));
    this.#stream = await openMicrophone();
    this.#stream.getAudioTracks()[0].onended = onLost;
  }

  /** Give each Int16Array of samples to `take`, from now on. */
  start(take) {
    const mono = { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 };
    const node = new AudioWorkletNode(this.#context, "blocks", mono);
    node.port.onmessage = ({ data }) => {
      if (!this.#stream.active) return;
      this.#blocks.push(new Blob([data])); // a browser may keep blobs on disk
      take(data);
    };
    this.#context.createMediaStreamSource(this.#stream).connect(node);
  }

  /** Turn the microphone off. */
  close() {
    for (const track of this.#stream?.getTracks() ?? []) track.stop();
    if (this.#context.state !== "closed") this.#context.close();
  }

  /** All that was taken. */
  asWav() {
    const data = new Blob(this.#blocks);
    const [words, halves] = [(...n) => new Uint32Array(n), (...n) => new Uint16Array(n)];
    const format = [halves(1, 1), words(this.rate, 2 * this.rate), halves(2, 16)]; // PCM, mono
    const chunks = ["WAVEfmt ", words(16), ...format, "data", words(data.size), data];
    return new Blob(["RIFF", words(36 + data.size), ...chunks], { type: "audio/wav" });
  }
}
