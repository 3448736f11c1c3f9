// Encodes and decodes synthetic sound in floating point, as music, as speech and as both.

#include "workload.h"

#include <math.h>
#include <opus.h>

enum { RATE = 48000, FRAME = RATE / 50, VOICES = 3, MAX_CHANNELS = 2 };

// A string that rings on, as a rotation that decays.
struct voice {
  float x, y, cosine, sine;
};

// Decaying notes over faint noise. Only basic arithmetic is used, so the sound is the same
// anywhere.
static void synthesise(struct voice *voices, float *samples, int channels) {
  if (random_below(3) == 0) {
    float step = (float)(20 + random_below(120)) / 1000;
    voices[random_below(VOICES)] = (struct voice){0.3f, 0, sqrtf(0.9998f - step * step), step};
  }
  for (int i = 0; i < FRAME; i++) {
    float *sample = samples + i * channels;
    for (int channel = 0; channel < channels; channel++)
      sample[channel] = (float)random_below(1000) / 1e5f;
    for (int v = 0; v < VOICES; v++) {
      struct voice old = voices[v];
      voices[v].x = old.x * old.cosine - old.y * old.sine;
      voices[v].y = old.x * old.sine + old.y * old.cosine;
      sample[v % channels] += old.x + old.x * fabsf(old.y);
    }
  }
}

static void transmit(int application, int signal, int channels, int bitrate, int frames) {
  OpusEncoder *encoder = opus_encoder_create(RATE, channels, application, NULL);
  OpusDecoder *decoder = opus_decoder_create(RATE, channels, NULL);
  REQUIRE(encoder && decoder);
  REQUIRE(opus_encoder_ctl(encoder, OPUS_SET_BITRATE(bitrate)) == OPUS_OK);
  REQUIRE(opus_encoder_ctl(encoder, OPUS_SET_SIGNAL(signal)) == OPUS_OK);

  struct voice voices[VOICES] = {0};
  for (int frame = 0; frame < frames; frame++) {
    float samples[FRAME * MAX_CHANNELS];
    unsigned char packet[1500];
    synthesise(voices, samples, channels);
    int size = opus_encode_float(encoder, samples, FRAME, packet, sizeof packet);
    REQUIRE(size > 0);
    // Now and then a packet is lost, and the decoder conceals it.
    const unsigned char *received = frame % 16 == 15 ? NULL : packet;
    REQUIRE(opus_decode_float(decoder, received, size, samples, FRAME, 0) == FRAME);
    printf("%d %016llx %016llx\n", size, digest(packet, size),
           digest(samples, sizeof(float) * FRAME * channels));
  }
  opus_encoder_destroy(encoder);
  opus_decoder_destroy(decoder);
}

int main(void) {
  transmit(OPUS_APPLICATION_AUDIO, OPUS_SIGNAL_MUSIC, 2, 128000, 60);
  transmit(OPUS_APPLICATION_RESTRICTED_LOWDELAY, OPUS_SIGNAL_MUSIC, 1, 40000, 40);
  transmit(OPUS_APPLICATION_VOIP, OPUS_SIGNAL_VOICE, 1, 12000, 20);
  transmit(OPUS_APPLICATION_VOIP, OPUS_SIGNAL_VOICE, 2, 36000, 16);
  return 0;
}
