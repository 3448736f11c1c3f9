// As much of a start-up as a program for MSVC's ABI needs, where Microsoft's libraries are not at
// hand.

int main(void);
void exit(int status);

// Every object that uses floats or throws refers to these.
int _fltused;
const void *type_info_table __asm__("??_7type_info@@6B@");

void mainCRTStartup(void) { exit(main()); }

void __std_terminate(void) { exit(3); }
