# Every target, with the header of the image.

std_msgs/Header header
Track[] tracks
